// A deferred pthread_cancel waits for the program's own cancellation point: no call of Treadle's is
// one.
#include <omp.h>

#include "../c/support/process.h"
#include "../c/support/work.h"

static struct {
  void (*run)(void);
  bool returned;
} calls;

static void* call_while_cancelled(void* unused) {
  CHECK_OK(pthread_cancel(pthread_self()));
  calls.run();
  calls.returned = true;
  pthread_testcancel();
  return unused;
}

static void check_returns_and_stays_cancelled(void (*run)(void)) {
  calls.run = run;
  void* result = NULL;
  CHECK_OK(pthread_join(spawn(call_while_cancelled, NULL), &result));
  CHECK(calls.returned && result == PTHREAD_CANCELED);
}

static void open_a_region(void) {
  atomic_int members = 0;
#pragma omp parallel num_threads(3)
  members++;
  CHECK_EQ(members, 3);
}

CASE(the_first_region, "cpus=0", "cpus=40", "OMP_PLACES=cores", "TREADLE_PIN=1") {
  check_returns_and_stays_cancelled(open_a_region);
}

CASE(messages, "TREADLE_VERBOSE=1", "OMP_NUM_THREADS=many", "OMP_DISPLAY_ENV=true") {
  CHECK(freopen("/dev/null", "w", stderr) != NULL);
  check_returns_and_stays_cancelled(open_a_region);
}

static void log_at_a_cancellation_point(void* calls_made, int32_t level, const char* message) {
  (void)level, (void)message;
  pthread_testcancel();
  ++*(int*)calls_made;
}

CASE(a_log_callback, "TREADLE_VERBOSE=1") {
  int calls_made = 0;
  treadle_set_log_callback(log_at_a_cancellation_point, &calls_made);
  check_returns_and_stays_cancelled(open_a_region);
  CHECK(calls_made > 0);
}

static void trace_a_region(void) {
  CHECK_OK(treadle_trace_start("trace.json"));
  open_a_region();
  CHECK_OK(treadle_trace_stop());
}

CASE(traces, "", "TREADLE_TRACE=trace.json") {
  machine.may_write = true;
  CHECK_OK(chdir(scratch_directory));
  check_returns_and_stays_cancelled(getenv("TREADLE_TRACE") ? open_a_region : trace_a_region);
}

static int32_t do_nothing(void* ctx, void* run) { return ctx == run ? 0 : 1; }

static void run_a_graph_with_scattered_variables(void) {
  const uint64_t variables[] = {1, UINT64_MAX / 2};
  const treadle_node_options options = {
      .size = sizeof options, .writes = variables, .write_count = COUNT_OF(variables)};
  treadle_graph* graph = NULL;
  CHECK_OK(treadle_graph_new(&graph));
  CHECK_OK(treadle_graph_add(graph, "node", do_nothing, NULL, &options, NULL));
  CHECK_OK(treadle_graph_run(graph, NULL, NULL));
  treadle_graph_free(graph);
}

CASE(graphs) { check_returns_and_stays_cancelled(run_a_graph_with_scattered_variables); }

static int32_t meet_and_linger(void* arrived) {
  meet(arrived, 2);
  linger();
  return 0;
}

static void shut_down(void) { CHECK_OK(treadle_shutdown()); }

CASE(shutting_down_under_a_running_task) {
  open_a_region();
  atomic_int started = 0;
  treadle_future* task = start(meet_and_linger, &started);
  meet(&started, 2);
  check_returns_and_stays_cancelled(shut_down);
  CHECK_OK(finish(task));
}
