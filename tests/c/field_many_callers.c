// Threads and memory stay flat however many callers come and go, and whatever sizes they ask for.
#include "support/heap.h"
#include "support/runner.h"
#include "support/work.h"

enum { SERVERS = 100 };

static void* serve(void* arrived) {
  meet(arrived, SERVERS);
  for (int request = 0; request < 10; request++) {
    check_loops(NULL);
    in_each_chunk(8, pause_briefly, NULL);
  }
  return NULL;
}

CASE(serving_threads_share_one_set_of_workers, "cpus=8") {
  become_a_caller();
  atomic_int arrived = 0;
  pthread_t servers[SERVERS];
  for (int i = 0; i < SERVERS; i++) {
    servers[i] = spawn(serve, &arrived);
  }
  for (int i = 0; i < SERVERS; i++) {
    join(servers[i]);
  }
  check_a_helper_comes();
  CHECK_RANGE(machine.threads_started, 1, 7);
}

// Touches everything that a thread may own: job records, a team and an error message.
static void* call_once(void* unused) {
  in_each_chunk(2, check_loops, NULL);
  check_team(2);
  CHECK(treadle_set_num_threads(0) < 0);
  return unused;
}

static void run_callers(int count) {
  for (int i = 0; i < count; i++) {
    join(spawn(call_once, NULL));
  }
}

CASE(short_lived_callers_leave_nothing_behind) {
  enum { CALLERS = 2000 };
  check_team(4);
  run_callers(50);
  long warm_bytes = heap.live_bytes;
  run_callers(CALLERS);
  // The smallest block has 24 bytes, so even that much per caller would show.
  CHECK_RANGE(heap.live_bytes, 0, warm_bytes + 16 * CALLERS);
  CHECK_EQ(machine.threads_started, 3);
}

static void call_from_destructor(void* calls) {
  call_once(NULL);
  count_task(calls);
}

static pthread_key_t late_key;

static void* call_now_and_at_exit(void* calls) {
  call_once(NULL);
  CHECK_OK(pthread_setspecific(late_key, calls));
  return NULL;
}

CASE(a_caller_may_call_again_while_it_ends) {
  // Keys are destroyed in order, so this one's turn comes after the library's.
  call_once(NULL);
  CHECK_OK(pthread_key_create(&late_key, call_from_destructor));
  atomic_int calls = 0;
  for (int i = 0; i < 20; i++) {
    join(spawn(call_now_and_at_exit, &calls));
  }
  CHECK_EQ(calls, 20);
}

CASE(finished_tasks_leave_nothing_behind) {
  enum { TASKS = 20000 };
  blocker ahead = {0};
  block_the_queue(&ahead);
  long warm_bytes = heap.live_bytes;
  // No worker comes by to clear these out of the queue.
  for (int i = 0; i < TASKS; i++) {
    treadle_future* future = start(return_seven, NULL);
    bool cancelled = i % 2 && treadle_future_cancel(future);
    CHECK_EQ(finish(future), cancelled ? TREADLE_ERROR_CANCELLED : 7);
  }
  CHECK_RANGE(heap.live_bytes, 0, warm_bytes + 4 * TASKS);
  finish_blocker(&ahead);
}

CASE(alternating_sizes_start_no_new_threads, WAIT_POLICIES) {
  check_team(8);
  for (int round = 0; round < 300; round++) {
    check_team(round % 2 ? 8 : 2);
    CHECK_OK(treadle_set_num_threads(round % 3 ? 4 : 1));
    CHECK_EQ(machine.threads_started, 7);
  }
}

// A helper that is still leaving a loop is busy, and a team does not wait for it.
CASE(teams_between_loops_start_no_more_threads_than_both_need) {
  for (int round = 0; round < 300; round++) {
    check_team(round % 2 ? 8 : 2);
    check_loops(NULL);
  }
  CHECK_RANGE(machine.threads_started, 7, 7 + 3);
}
