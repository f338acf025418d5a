// The C API under ThreadSanitizer: no report for correct programs, and one for each planted race.
#include <treadle.h>

#include "races.h"

enum { THREADS = 4, ROUNDS = 20, ITEMS = 1024 };

static int64_t items[ITEMS];
static atomic_int arrived;

static int64_t total(void) {
  int64_t sum = 0;
  for (int i = 0; i < ITEMS; i++) {
    sum += items[i];
  }
  return sum;
}

static void raise_items(int64_t begin, int64_t end) {
  for (int64_t i = begin; i < end; i++) {
    items[i]++;
  }
}

static int32_t raise_all(void* unused) {
  (void)unused;
  raise_items(0, ITEMS);
  return 0;
}

static void raise_and_return(void* unused) { raise_all(unused); }

// Loops

static int32_t raise_slowly(void* unused, int64_t begin, int64_t end) {
  (void)unused;
  usleep(200);
  raise_items(begin, end);
  return 0;
}

static int32_t raise_by_inner_loop(void* unused, int64_t begin, int64_t end) {
  return treadle_parallel_for_dynamic(begin, end, 32, raise_slowly, unused);
}

static int32_t raise_tile(void* unused, const int64_t* begin, const int64_t* end) {
  return raise_slowly(unused, *begin, *end);
}

CASE(loops, "", "cpus=40", "TREADLE_WAIT_POLICY=passive", "TREADLE_THREADING=MOBILE") {
  for (int round = 1; round <= ROUNDS; round++) {
    raise_all(NULL);
    CHECK_OK(treadle_parallel_for(0, ITEMS, 1, raise_slowly, NULL));
    CHECK_OK(treadle_parallel_for_dynamic(0, ITEMS, 256, raise_by_inner_loop, NULL));
    CHECK_OK(
        treadle_parallel_for_tiled(1, &(int64_t){ITEMS}, &(int64_t){100}, raise_tile, NULL, NULL));
    CHECK_EQ(total(), 4 * round * ITEMS);
  }
}

static int32_t add_items(void* unused, int64_t begin, int64_t end, void* sum) {
  raise_slowly(unused, begin, end);
  for (int64_t i = begin; i < end; i++) {
    *(int64_t*)sum += items[i];
  }
  return 0;
}

static int32_t add_sums(void* unused, void* left, const void* right) {
  (void)unused;
  *(int64_t*)left += *(const int64_t*)right;
  return 0;
}

CASE(reductions) {
  static int64_t zero[ITEMS];
  static int64_t sum[ITEMS];
  for (int round = 0; round < ROUNDS; round++) {
    // Large values are on the heap, and small ones on the caller's stack.
    treadle_reduction how = {sizeof how, round % 2 ? sizeof sum : 8, zero, add_items, add_sums};
    CHECK_OK(treadle_parallel_reduce(0, ITEMS, 1, &how, NULL, NULL, sum));
    CHECK_EQ(sum[0], total());
    CHECK_OK(treadle_parallel_reduce_reproducible(0, ITEMS, 64, &how, NULL, NULL, sum));
    CHECK_EQ(sum[0], total());
  }
}

static int32_t race_in_chunk(void* unused, int64_t begin, int64_t end) {
  (void)unused, (void)end;
  gather(&arrived, 2);
  write_planted((int)begin);
  return 0;
}

RACE(race_between_chunks) { CHECK_OK(treadle_parallel_for(0, 2, 1, race_in_chunk, NULL)); }

RACE(race_between_ranges) { CHECK_OK(treadle_parallel_for_dynamic(0, 2, 1, race_in_chunk, NULL)); }

// Tasks

static treadle_lane* new_lane(void) {
  treadle_lane* lane = NULL;
  CHECK_OK(treadle_lane_new("lane", NULL, NULL, &lane));
  return lane;
}

static treadle_future* launch(treadle_task_fn task, treadle_task_options options) {
  treadle_future* future = NULL;
  options.size = sizeof options;
  CHECK_OK(treadle_launch_with(task, NULL, &options, &future));
  return future;
}

// A timed wait leaves the work to other threads.
static void await_future(treadle_future* future) {
  CHECK_OK(treadle_future_wait_for(future, INT64_C(1000000000) * TIME_OUT_SECONDS));
  treadle_future_free(future);
}

CASE(futures, "", "TREADLE_POOLS=separate") {
  treadle_task_options venues[] = {{.destroy = raise_and_return}, {.io = 1}, {.lane = new_lane()}};
  for (int round = 1; round <= ROUNDS; round++) {
    for (int i = 0; i < COUNT_OF(venues); i++) {
      raise_all(NULL);
      await_future(launch(raise_all, venues[i]));
    }
    treadle_future* future = NULL;
    CHECK_OK(treadle_intraop_launch_future(raise_all, NULL, &future));
    while (!treadle_future_poll(future)) {
      usleep(50);
    }
    treadle_future_free(future);
    CHECK_EQ(total(), 8 * round * ITEMS);
  }
  treadle_lane_free(venues[2].lane);
}

static int32_t await_signal(void* unused) {
  (void)unused;
  await_signals(&arrived, 1);
  return 0;
}

static void raise_on_completion(void* unused, treadle_status status) {
  CHECK_OK(status);
  raise_all(unused);
}

CASE(completion_callback_and_shutdown) {
  treadle_future* future = launch(await_signal, (treadle_task_options){0});
  raise_all(NULL);
  CHECK_OK(treadle_future_on_complete(future, raise_on_completion, NULL));
  treadle_future_free(future);
  signal_to(&arrived);
  CHECK_OK(treadle_shutdown());
  CHECK_EQ(total(), 2 * ITEMS);
}

static int32_t fail(void* unused) {
  (void)unused;
  return 1;
}

// The library's own memory goes from thread to thread: queues grow, and records are freed
// elsewhere.
static void* launch_many(void* lane) {
  for (int i = 0; i < 500; i++) {
    treadle_task_options options = {.priority = i % 7, .io = i % 3 == 1};
    options.lane = i % 3 == 2 ? lane : NULL;
    treadle_future* future = launch(i % 2 ? fail : await_signal, options);
    if (i % 5 == 0) {
      treadle_future_cancel(future);
    }
    treadle_future_free(future);
  }
  signal_to(&arrived);
  return NULL;
}

static void read_message(void* unused, int32_t level, const char* message) {
  (void)unused, (void)level;
  CHECK(strlen(message) > 0);
}

CASE(many_launchers) {
  treadle_set_log_callback(read_message, NULL);
  treadle_lane* lane = new_lane();
  pthread_t other = spawn(launch_many, lane);
  launch_many(lane);
  join(other);
  treadle_lane_free(lane);
  CHECK_OK(treadle_shutdown());
}

static int32_t write_first(void* unused) {
  (void)unused;
  write_planted(0);
  return 0;
}

static int32_t write_second(void* unused) {
  (void)unused;
  write_planted(1);
  return 0;
}

static int32_t race_in_task(void* unused) {
  (void)unused;
  static atomic_int turns;
  gather(&arrived, 2);
  write_planted(signal_to(&turns));
  return 0;
}

RACE(race_between_tasks) {
  treadle_future* first = launch(race_in_task, (treadle_task_options){0});
  await_future(launch(race_in_task, (treadle_task_options){0}));
  await_future(first);
}

// Only a wait or a poll is promised to come after the task, though other calls may find it ended.
RACE(race_with_a_task_that_was_not_awaited) {
  treadle_future* first = launch(write_first, (treadle_task_options){0});
  await_planted();
  CHECK(!treadle_future_cancel(first));
  treadle_future_free(first);
  await_future(launch(write_second, (treadle_task_options){.io = 1}));
}

static int32_t do_nothing(void* unused, int64_t begin, int64_t end) {
  (void)unused, (void)begin, (void)end;
  return 0;
}

static void* write_then_call(void* unused) {
  write_first(unused);
  CHECK_OK(treadle_parallel_for(0, 1, 1, do_nothing, NULL));
  await_signals(&planted_writes, 2);
  return NULL;
}

static void* call_then_write(void* unused) {
  await_planted();
  CHECK_OK(treadle_parallel_for(0, 1, 1, do_nothing, NULL));
  write_second(unused);
  return NULL;
}

// Each thread's first call enrols it in lists that all share.
RACE(race_between_callers) {
  CHECK_OK(treadle_parallel_for(0, 1, 1, do_nothing, NULL));
  pthread_t first = spawn(write_then_call, NULL);
  join(spawn(call_then_write, NULL));
  join(first);
}

// Lanes and hooks

static void destroy_and_signal(void* unused) {
  raise_all(unused);
  signal_to(&arrived);
}

// The last thread to end is never joined, which is no leak either.
CASE(life_of_a_lane) {
  for (int round = 1; round <= ROUNDS; round++) {
    treadle_lane_options options = {sizeof options, .start = raise_all};
    options.destroy = round == ROUNDS ? destroy_and_signal : NULL;
    treadle_lane* lane = NULL;
    CHECK_OK(treadle_lane_new("lane", NULL, &options, &lane));
    CHECK_EQ(total(), ((2 * round) - 1) * ITEMS);
    raise_all(NULL);
    treadle_lane_free(lane);
  }
  await_signals(&arrived, 1);
  let_others_end();
}

static void* capture_state(void* unused) {
  (void)unused;
  return calloc(1, sizeof(int64_t));
}

static void* enter_state(void* unused, void* state) {
  (void)unused;
  CHECK_EQ(*(int64_t*)state, 0);
  return state;
}

static void leave_state(void* unused, void* state) { enter_state(unused, state); }

static void release_state(void* unused, void* state) {
  (void)unused;
  free(state);
}

static void read_setting(void* setting) { CHECK_EQ(*(int*)setting, 1); }

// The workers exist already, so they learn of `setting` through the registration alone.
static void add_hooks(void) {
  static int setting;
  CHECK_OK(treadle_parallel_for(0, ITEMS, 1, raise_slowly, NULL));
  setting = 1;
  treadle_hooks hooks = {sizeof hooks,  capture_state, enter_state, leave_state,
                         release_state, read_setting,  read_setting};
  uint64_t id = 0;
  CHECK_OK(treadle_add_hooks(&hooks, &setting, &id));
}

CASE(hooks_and_traces) {
  machine.may_write = true;
  add_hooks();
  CHECK_OK(chdir(scratch_directory));
  CHECK_OK(treadle_trace_start("trace.json"));
  for (int round = 0; round < ROUNDS; round++) {
    CHECK_OK(treadle_parallel_for(0, ITEMS, 1, raise_slowly, NULL));
    await_future(launch(raise_all, (treadle_task_options){0}));
  }
  CHECK_OK(treadle_trace_stop());
}

// Teams

static int32_t pass_items_round(void* unused, treadle_team* team, int32_t member, int32_t members) {
  (void)unused;
  for (int step = 0; step < ROUNDS; step++) {
    items[(member + step) % members]++;
    CHECK_OK(treadle_team_barrier(team));
  }
  items[member]++;
  return 0;
}

CASE(teams) {
  const int sizes[] = {THREADS, 40, THREADS, 40};
  for (int i = 0; i < COUNT_OF(sizes); i++) {
    memset(items, 0, sizeof items);
    CHECK_OK(treadle_team_run(sizes[i], pass_items_round, NULL));
    CHECK_EQ(total(), sizes[i] * (ROUNDS + 1));
  }
}

static int32_t race_after_barrier(void* unused, treadle_team* team, int32_t member,
                                  int32_t members) {
  (void)unused, (void)members;
  // Member 1 falls asleep, and so tends to wake when member 0 is at the second barrier.
  if (member == 0) {
    let_others_end();
  }
  CHECK_OK(treadle_team_barrier(team));
  write_planted(member);
  return treadle_team_barrier(team);
}

RACE(race_between_members) { CHECK_OK(treadle_team_run(2, race_after_barrier, NULL)); }

// Graphs

typedef struct {
  treadle_task_fn run;
} job;

static int32_t run_job(void* ctx, void* run_ctx) { return ((job*)ctx)->run(run_ctx); }

static uint32_t add_node(treadle_graph* graph, treadle_node_fn body, void* ctx,
                         treadle_node_options options) {
  uint32_t id = 0;
  options.size = sizeof options;
  CHECK_OK(treadle_graph_add(graph, "node", body, ctx, &options, &id));
  return id;
}

static int32_t raise_one(void* item, void* unused) {
  (void)unused;
  usleep(200);
  ++*(int64_t*)item;
  return 0;
}

static void* finish_later(void* pending) {
  raise_all(NULL);
  CHECK_OK(treadle_pending_finish(pending, 0));
  return NULL;
}

static void defer(void* ctx, void* run_ctx, treadle_pending* pending) {
  (void)ctx, (void)run_ctx;
  CHECK_OK(pthread_detach(spawn(finish_later, pending)));
}

// Chains that hop between workers, a lane and I/O threads, before and after a deferred node.
static treadle_graph* new_chains(treadle_lane* lane) {
  static const uint64_t variables[THREADS] = {0, 1, 2, 3};
  treadle_graph* graph = NULL;
  CHECK_OK(treadle_graph_new(&graph));
  for (int i = 0; i < 8 * THREADS; i++) {
    treadle_node_options options = {sizeof options, .writes = variables, .write_count = THREADS};
    if (lane && i == 4 * THREADS) {
      CHECK_OK(treadle_graph_add_deferred(graph, "deferred", defer, NULL, &options, NULL));
    }
    options.writes += i % THREADS;
    options.write_count = 1;
    options.lane = i % 5 == 1 ? lane : NULL;
    options.io = lane && i % 5 == 3;
    add_node(graph, raise_one, &items[i % THREADS], options);
  }
  return graph;
}

CASE(graphs) {
  add_hooks();
  treadle_lane* lane = new_lane();
  treadle_graph* graphs[] = {new_chains(NULL), new_chains(lane)};
  treadle_lane_free(lane);
  for (int round = 0; round < 24; round++) {
    treadle_run_options options = {sizeof options, .mode = round % 3, .destroy = raise_and_return};
    int is_mixed = round / 3 % 2;
    memset(items, 0, sizeof items);
    treadle_future* future = NULL;
    if (round / 6 % 2) {
      CHECK_OK(treadle_graph_launch(graphs[is_mixed], NULL, &options, &future));
      await_future(future);
    } else {
      CHECK_OK(treadle_graph_run(graphs[is_mixed], NULL, &options));
    }
    CHECK_EQ(total(), (8 * THREADS) + ((1 + is_mixed) * ITEMS));
  }
  treadle_graph_free(graphs[0]);
  treadle_graph_free(graphs[1]);
}

CASE(nodes_that_run_one_at_a_time) {
  treadle_graph* graph = NULL;
  CHECK_OK(treadle_graph_new(&graph));
  for (int i = 0; i < ROUNDS; i++) {
    add_node(graph, raise_one, items, (treadle_node_options){.io = i % 2});
  }
  const size_t size = sizeof(treadle_run_options);
  CHECK_OK(treadle_graph_run(graph, NULL, &(treadle_run_options){size, .max_in_flight = 1}));
  CHECK_OK(
      treadle_graph_run(graph, NULL, &(treadle_run_options){size, .mode = TREADLE_RUN_SEQUENTIAL}));
  CHECK_EQ(total(), 2 * ROUNDS);
  treadle_graph_free(graph);
}

CASE(graph_freed_while_it_runs) {
  treadle_graph* graph = NULL;
  CHECK_OK(treadle_graph_new(&graph));
  add_node(graph, run_job, &(job){await_signal},
           (treadle_node_options){.destroy = raise_and_return});
  treadle_future* future = NULL;
  CHECK_OK(treadle_graph_launch(graph, NULL, NULL, &future));
  raise_all(NULL);
  treadle_graph_free(graph);
  signal_to(&arrived);
  await_future(future);
  CHECK_EQ(total(), 2 * ITEMS);
}

static int32_t race_in_node(void* ctx, void* run_ctx) {
  (void)run_ctx;
  return race_in_task(ctx);
}

RACE(race_between_nodes) {
  treadle_graph* graph = NULL;
  CHECK_OK(treadle_graph_new(&graph));
  add_node(graph, race_in_node, NULL, (treadle_node_options){0});
  add_node(graph, race_in_node, NULL, (treadle_node_options){0});
  treadle_run_options options = {sizeof options, .mode = TREADLE_RUN_PARALLEL};
  CHECK_OK(treadle_graph_run(graph, NULL, &options));
}

static int32_t outlast_first_write(void* unused) {
  (void)unused;
  await_planted();
  return 0;
}

// The second writer starts after the first has ended, and no edge says so.
RACE(race_between_nodes_far_apart) {
  treadle_graph* graph = NULL;
  CHECK_OK(treadle_graph_new(&graph));
  treadle_node_options first = {.lane = new_lane()};
  treadle_node_options second = {.lane = new_lane()};
  add_node(graph, run_job, &(job){write_first}, first);
  uint32_t delay = add_node(graph, run_job, &(job){outlast_first_write}, second);
  CHECK_OK(
      treadle_graph_add_edge(graph, delay, add_node(graph, run_job, &(job){write_second}, second)));
  CHECK_OK(treadle_graph_run(graph, NULL, NULL));
}
