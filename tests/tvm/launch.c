// The launch and the barrier, under a TVM from before its FFI, which keeps errors as text.
#include "../c/support/graph.h"
#include "../c/support/log.h"
#include "../c/support/process.h"
#include "../c/support/runner.h"
#include "../c/support/sync.h"

typedef struct {
  void* sync_handle;
  int32_t num_task;
} group;

typedef int (*lambda)(int task, group* tasks, void* data);
int TVMBackendParallelLaunch(lambda run, void* data, int num_task);
int TVMBackendParallelBarrier(int task, group* tasks);

static _Thread_local char last_error[512];

const char* TVMGetLastError(void) { return last_error; }

void TVMAPISetLastError(const char* text) {
  (void)snprintf(last_error, sizeof last_error, "%s", text);
}

enum { MOST_TASKS = 32, ROUNDS = 20, CALLERS = 8 };

typedef struct {
  int tasks;
  int values[MOST_TASKS];
} tally;

static int count_call(int task, group* tasks, void* data) {
  tally* seen = data;
  CHECK_EQ(tasks->num_task, seen->tasks);
  CHECK_RANGE(task, 0, seen->tasks - 1);
  seen->values[task]++;
  return 0;
}

static int go_in_step(int task, group* tasks, void* data) {
  tally* seen = data;
  CHECK_EQ(tasks->num_task, seen->tasks);
  for (int round = ROUNDS; round > 0; round--) {
    seen->values[task] = round;
    CHECK_OK(TVMBackendParallelBarrier(task, tasks));
    for (int other = 0; other < seen->tasks; other++) {
      CHECK_EQ(seen->values[other], round);
    }
    CHECK_OK(TVMBackendParallelBarrier(task, tasks));
  }
  return 0;
}

static void check_launch(lambda run, int asked, int expected) {
  tally seen = {.tasks = expected};
  CHECK_OK(TVMBackendParallelLaunch(run, &seen, asked));
  for (int task = 0; task < MOST_TASKS; task++) {
    CHECK_EQ(seen.values[task], task < expected);
  }
}

static void check_launches(int asked, int expected) {
  check_launch(count_call, asked, expected);
  check_launch(go_in_step, asked, expected);
}

CASE(a_launch_gets_the_tasks_that_it_asks_for, "cpus=1", "cpus=4", "TREADLE_THREADING=SERIAL") {
  check_launches(0, treadle_get_num_threads());
  for (int tasks = 1; tasks < MOST_TASKS; tasks += 6) {
    check_launches(tasks, tasks);
  }
}

CASE(the_default_follows_the_callers_limit) {
  CHECK_OK(treadle_set_thread_limit(3, NULL));
  check_launches(0, 3);
}

CASE(tvms_own_setting_caps_the_default, "TVM_NUM_THREADS=2", "TVM_NUM_THREADS=2.0\r") {
  check_launches(0, 2);
  check_launches(3, 3);
}

CASE(a_bad_setting_gets_one_warning, "TVM_NUM_THREADS=many") {
  capture_log();
  check_launches(0, DEFAULT_CPUS);
  CHECK_EQ(logged.warnings, 1);
  CHECK_CONTAINS(logged.text, "TVM_NUM_THREADS=\"many\"");
}

static int32_t launch_each_twice(void* later_tasks) {
  int threads = treadle_get_num_threads();
  check_launch(go_in_step, 0, threads);
  check_launch(go_in_step, 0, threads);
  check_launch(count_call, 0, threads);
  check_launch(count_call, 0, *(int*)later_tasks);
  check_launch(count_call, 3, 3);
  return 0;
}

static void check_launches_in_a_node(int later_tasks) {
  treadle_graph* graph = new_graph();
  add(graph, "kernels", launch_each_twice, &later_tasks, NULL);
  CHECK_OK(treadle_graph_build(graph));
  CHECK_OK(run_graph(graph));
  check_launches(0, treadle_get_num_threads());
}

CASE(in_a_node_a_kernel_without_a_barrier_gets_smaller_tasks) {
  check_launches_in_a_node(8 * DEFAULT_CPUS);
}

CASE(in_a_node_one_thread_gets_one_task, "cpus=1") { check_launches_in_a_node(1); }

CASE(in_a_node_tvms_own_setting_still_caps_the_tasks, "TVM_NUM_THREADS=6") {
  check_launches_in_a_node(6);
}

static int launch_inside(int task, group* tasks, void* data) {
  check_launches(0, 1);
  check_launches(3, 3);
  return go_in_step(task, tasks, data);
}

CASE(launches_nest) { check_launch(launch_inside, 0, DEFAULT_CPUS); }

static int fail_one(int task, group* tasks, void* data) {
  CHECK_OK(TVMBackendParallelBarrier(task, tasks));
  if (task == *(int*)data) {
    TVMAPISetLastError("the cause");
    return -1;
  }
  CHECK_EQ(TVMBackendParallelBarrier(task, tasks), -1);
  CHECK_EQ(TVMBackendParallelBarrier(task, tasks), -1);
  TVMAPISetLastError("a consequence");
  return -1;
}

CASE(a_failure_breaks_the_barrier_and_reaches_the_caller, "cpus=1", "cpus=4") {
  for (int failing = 0; failing < 4; failing++) {
    last_error[0] = '\0';
    CHECK_EQ(TVMBackendParallelLaunch(fail_one, &failing, 4), -1);
    CHECK_CONTAINS(last_error, "the cause");
    check_launches(4, 4);
  }
}

static int fail_silently(int task, group* tasks, void* data) {
  (void)data;
  return task == tasks->num_task - 1 ? 7 : 0;
}

CASE(a_failure_with_no_message_is_given_one) {
  CHECK_EQ(TVMBackendParallelLaunch(fail_silently, NULL, 3), -1);
  CHECK_CONTAINS(last_error, "task 2 of 3 returned 7");
}

CASE(bad_arguments_are_named) {
  CHECK_EQ(TVMBackendParallelLaunch(NULL, NULL, 0), -1);
  CHECK_CONTAINS(last_error, "the function is null");
  CHECK_EQ(TVMBackendParallelLaunch(count_call, NULL, -1), -1);
  CHECK_CONTAINS(last_error, "num_task is -1");
  CHECK_EQ(TVMBackendParallelLaunch(count_call, NULL, TREADLE_MAX_THREADS + 1), -1);
  CHECK_CONTAINS(last_error, "num_task is 1025");
  CHECK_EQ(TVMBackendParallelBarrier(0, NULL), -1);
  CHECK_CONTAINS(last_error, "the environment is null");
}

static int meet_once(int task, group* tasks, void* data) {
  (void)data;
  return TVMBackendParallelBarrier(task, tasks);
}

CASE(only_a_barrier_fails_when_threads_are_refused) {
  capture_log();
  machine.threads_allowed = 0;
  check_launch(count_call, 0, DEFAULT_CPUS);
  CHECK_EQ(TVMBackendParallelLaunch(meet_once, NULL, 2), -1);
  CHECK_CONTAINS(last_error, "no team of 2");
  machine.threads_allowed = INT_MAX;
  check_launches(0, DEFAULT_CPUS);
}

static void* call_often(void* run) {
  for (int round = 0; round < ROUNDS; round++) {
    check_launch(*(lambda*)run, 0, DEFAULT_CPUS);
  }
  return NULL;
}

CASE(callers_may_overlap) {
  lambda runs[] = {count_call, go_in_step};
  pthread_t callers[CALLERS];
  for (int caller = 0; caller < CALLERS; caller++) {
    callers[caller] = spawn(call_often, &runs[caller % 2]);
  }
  for (int caller = 0; caller < CALLERS; caller++) {
    join(callers[caller]);
  }
}

static void launch_in_child(const void* unused) {
  (void)unused;
  check_launches(0, DEFAULT_CPUS);
}

CASE(launches_go_on_after_a_fork) {
  check_launches(0, DEFAULT_CPUS);
  in_child(launch_in_child, NULL);
  check_launches(0, DEFAULT_CPUS);
}
