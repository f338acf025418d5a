// A host's own pool as the backend. Loops keep their contract however badly the host helps.
#include <fenv.h>

#include "support/process.h"
#include "support/split.h"
#include "support/work.h"

typedef void (*run_fn)(void* ctx, const treadle_loan* loan);

static atomic_int loans;

typedef struct {
  const treadle_loan* loan;
  int32_t index;
  pthread_t thread;
} helper;

static void* help(void* ctx) {
  helper* self = ctx;
  self->loan->help(self->loan, self->index);
  return NULL;
}

static void start_helpers(const treadle_loan* loan, helper* helpers, int from) {
  loans++;
  CHECK_RANGE(loan->threads, 2, loan->max_threads);
  CHECK_RANGE(loan->max_threads, 2, DEFAULT_CPUS);
  for (int i = from; i < loan->threads; i++) {
    helpers[i] = (helper){.loan = loan, .index = i};
    helpers[i].thread = spawn(help, &helpers[i]);
  }
}

static void join_helpers(const treadle_loan* loan, helper* helpers, int from) {
  for (int i = from; i < loan->threads; i++) {
    join(helpers[i].thread);
  }
}

static void lends_in_time(void* ctx, const treadle_loan* loan) {
  CHECK(ctx == &loans);
  helper helpers[DEFAULT_CPUS];
  start_helpers(loan, helpers, 1);
  loan->help(loan, 0);
  join_helpers(loan, helpers, 1);
}

static void lends_nobody(void* ctx, const treadle_loan* loan) {
  (void)ctx, (void)loan;
  loans++;
}

static void lends_late(void* ctx, const treadle_loan* loan) {
  (void)ctx;
  helper helpers[DEFAULT_CPUS];
  loan->help(loan, 0);
  start_helpers(loan, helpers, 1);
  join_helpers(loan, helpers, 1);
}

static void lends_in_turn(void* ctx, const treadle_loan* loan) {
  (void)ctx;
  loans++;
  for (int i = loan->threads - 1; i > 0; i--) {
    join(spawn(help, &(helper){.loan = loan, .index = i}));
  }
}

static void keeps_the_caller_waiting(void* ctx, const treadle_loan* loan) {
  (void)ctx;
  helper helpers[DEFAULT_CPUS];
  start_helpers(loan, helpers, 0);
  join_helpers(loan, helpers, 0);
}

static void muddles_the_indices(void* ctx, const treadle_loan* loan) {
  (void)ctx;
  loans++;
  const int32_t indices[] = {INT32_MAX, 1, 1, -1, 0, 0, 64};
  for (int i = 0; i < COUNT_OF(indices); i++) {
    loan->help(loan, indices[i]);
  }
}

static void lend(run_fn run) {
  char name[] = "the test's pool";
  const treadle_backend backend = {sizeof backend, name, run, &loans};
  CHECK_OK(treadle_set_host_backend(&backend));
  name[0] = '#';
}

static int32_t fail_in_the_last_chunk(void* unused) {
  (void)unused;
  return treadle_get_thread_num() == treadle_get_num_threads() - 1 ? 7 : 0;
}

CASE(loops_keep_their_contract_on_any_host, "", "TREADLE_NUM_THREADS=7") {
  const run_fn hosts[] = {lends_in_time, lends_nobody,        lends_late,
                          lends_in_turn, muddles_the_indices, keeps_the_caller_waiting};
  for (int host = 0; host < COUNT_OF(hosts); host++) {
    lend(hosts[host]);
    loans = 0;
    for (int items = 2; items <= 12; items++) {
      trying("host %d, %d items", host, items);
      call_log actual;
      call_log expected;
      aten_split(0, items, 1, treadle_get_num_threads(), &expected);
      CHECK_OK(treadle_parallel_for(0, items, 1, record, reset(&actual)));
      sort_calls(&actual);
      check_same_calls(&actual, &expected);
      check_sum(treadle_parallel_for_dynamic, (int64_t)items * 1000);
    }
    CHECK_EQ(loans, 22);
    step failing = {.run = fail_in_the_last_chunk};
    CHECK_EQ(treadle_parallel_for(0, 28, 1, step_as_range, &failing), 7);
    in_each_chunk(4, check_loops, NULL);
    CHECK(!treadle_in_parallel_region());
  }
  CHECK_EQ(machine.threads_started, 0);
}

CASE(the_hosts_threads_help_and_the_rest_stays_native) {
  lend(lends_in_time);
  CHECK_CONTAINS(parallel_info(), "backend: HOST (treadle_set_host_backend)");
  CHECK_CONTAINS(parallel_info(), "helpers from: the test's pool");
  check_a_helper_comes();
  CHECK_EQ(machine.threads_started, 0);
  check_all_kinds_of_work();

  CHECK_OK(treadle_set_backend("NATIVE"));
  loans = 0;
  check_a_helper_comes();
  CHECK_EQ(loans, 0);
}

static int32_t note_order(void* order) {
  *(int*)order = *(int*)order * 10 + treadle_get_thread_num();
  return 0;
}

CASE(a_helper_starts_with_the_chunk_of_its_index) {
  lend(lends_in_turn);
  int order = 0;
  in_each_chunk(4, note_order, &order);
  // It then takes those of the helpers that have not come, nearest first.
  CHECK_EQ(order, 3210);
}

static _Thread_local void* device;

static void* capture(void* unused) {
  (void)unused;
  return device;
}

static void* enter(void* unused, void* state) {
  (void)unused;
  void* saved = device;
  device = state;
  return saved;
}

static void leave(void* unused, void* saved) {
  (void)unused;
  device = saved;
}

static void* help_and_come_back_unchanged(void* ctx) {
  CHECK_OK(fesetround(FE_DOWNWARD));
  help(ctx);
  CHECK_EQ(fegetround(), FE_DOWNWARD);
  CHECK(device == NULL && !treadle_in_parallel_region());
  return NULL;
}

static void lends_a_particular_thread(void* ctx, const treadle_loan* loan) {
  (void)ctx;
  join(spawn(help_and_come_back_unchanged, &(helper){.loan = loan, .index = 0}));
}

static int32_t expect_the_callers_state(void* calls) {
  CHECK_EQ(fegetround(), FE_UPWARD);
  CHECK(device == calls && treadle_in_parallel_region());
  return count_task(calls);
}

CASE(a_helper_takes_on_the_callers_state_and_gets_its_own_back) {
  const treadle_hooks hooks = {
      .size = sizeof hooks, .capture = capture, .enter = enter, .leave = leave};
  uint64_t id = 0;
  CHECK_OK(treadle_add_hooks(&hooks, NULL, &id));
  lend(lends_a_particular_thread);
  atomic_int calls = 0;
  device = &calls;
  CHECK_OK(fesetround(FE_UPWARD));
  in_each_chunk(4, expect_the_callers_state, &calls);
  device = NULL;
  CHECK_EQ(calls, 4);
}

static void check_native_until_lent_again(const void* unused) {
  (void)unused;
  CHECK_CONTAINS(parallel_info(), "backend: NATIVE (the backend HOST is unavailable");
  check_a_helper_comes();
  CHECK_EQ(loans, 0);
  lend(lends_in_time);
  check_a_helper_comes();
  CHECK_EQ(loans, 1);
}

CASE(a_forked_child_does_not_call_its_parents_pool) {
  lend(lends_in_time);
  in_child(check_native_until_lent_again, NULL);
}

CASE(a_malformed_backend_is_refused) {
  const int32_t invalid = TREADLE_ERROR_INVALID_ARGUMENT;
  treadle_backend backend = {0};
  CHECK_EQ(treadle_set_host_backend(NULL), invalid);
  CHECK_CONTAINS(treadle_last_error(), "the backend is null");
  CHECK_EQ(treadle_set_host_backend(&backend), invalid);
  CHECK_CONTAINS(treadle_last_error(), "treadle_backend.size");
  backend.size = sizeof backend;
  CHECK_EQ(treadle_set_host_backend(&backend), invalid);
  CHECK_CONTAINS(treadle_last_error(), "treadle_backend.run");
  CHECK_EQ(treadle_set_backend("HOST"), invalid);
  CHECK_CONTAINS(parallel_info(), "backend: NATIVE");
  backend.run = lends_nobody;
  CHECK_OK(treadle_set_host_backend(&backend));
  CHECK_CONTAINS(parallel_info(), "helpers from: the host's pool");
}

// The first loop goes whole to a thread with a small stack, and the inner ones stay there.
static void lends_a_small_stack(void* ctx, const treadle_loan* loan) {
  (void)ctx;
  if (loans++ > 0) {
    loan->help(loan, 0);
    return;
  }
  pthread_attr_t attributes;
  CHECK_OK(pthread_attr_init(&attributes));
  CHECK_OK(pthread_attr_setstacksize(&attributes, (size_t)1 << 20));
  helper first = {.loan = loan};
  CHECK_OK(pthread_create(&first.thread, &attributes, help, &first));
  join(first.thread);
  CHECK_OK(pthread_attr_destroy(&attributes));
}

CASE(nested_loops_fit_the_stack_of_the_hosts_thread) {
  lend(lends_a_small_stack);
  check_nesting(500);
  CHECK_RANGE(loans, 2, 499);
}
