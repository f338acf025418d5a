// Launching inter-op and intra-op tasks: where they run, how many at once, and in what context.
#include "support/log.h"
#include "support/runner.h"
#include "support/work.h"

CASE(tasks_run_though_nobody_waits, WAIT_POLICIES, "cpus=1", "TREADLE_POOLS=separate") {
  static atomic_int calls;
  for (int round = 1; round <= 100; round++) {
    CHECK_OK(treadle_launch(count_task, &calls));
    CHECK_OK(treadle_intraop_launch(count_task, &calls));
    CHECK_OK(treadle_launch_with(count_task, &calls, NULL, NULL));
    CHECK_OK(treadle_intraop_launch_with(count_task, &calls, NULL, NULL));
    AWAIT(calls >= 4 * round);
  }
  CHECK_OK(treadle_shutdown());
  CHECK_EQ(calls, 400);
}

static int32_t launch_and_outlive(void* ctx) {
  blocker* task = ctx;
  task->future = start(block, task);
  return 0;
}

// Were it a plain call, the launch would not return before the blocker is let go.
CASE(launch_returns_at_once_even_with_one_thread_or_in_a_region, "cpus=1") {
  blocker tasks[2] = {{.status = 1}, {.status = 2}};
  launch_and_outlive(&tasks[0]);
  in_each_member(1, launch_and_outlive, &tasks[1]);
  finish_blocker(&tasks[0]);
  finish_blocker(&tasks[1]);
}

static int32_t expect_top_level(void* ctx) {
  CHECK(!treadle_in_parallel_region());
  CHECK_EQ(treadle_get_thread_num(), 0);
  CHECK_EQ(chunks_of_a_loop(), 4);
  return count_task(ctx);
}

static int32_t launch_from_region(void* ctx) {
  CHECK_OK(treadle_set_thread_limit(2, NULL));
  return finish_on_worker(start(expect_top_level, ctx));
}

CASE(a_task_inherits_no_region_id_or_limit, BOTH_POOL_MODES) {
  atomic_int calls = 0;
  in_each_chunk(4, launch_from_region, &calls);
  CHECK_EQ(calls, 4);
}

static atomic_int next_turn;

static int32_t take_turn(void* ctx) {
  CHECK_EQ(next_turn++, *(int*)ctx);
  return 0;
}

CASE(tasks_start_in_order, BOTH_POOL_MODES) {
  static int turns[5000];
  CHECK_OK(treadle_set_num_interop_threads(1));
  for (int i = 0; i < COUNT_OF(turns); i++) {
    turns[i] = i;
    CHECK_OK(treadle_launch(take_turn, &turns[i]));
  }
  AWAIT(next_turn == COUNT_OF(turns));
}

static int32_t launch_turns(void* turns) {
  for (int i = 0; i < 1000; i++) {
    ((int*)turns)[i] = i;
    CHECK_OK(treadle_launch(take_turn, (int*)turns + i));
  }
  AWAIT(next_turn == 1000);
  return 0;
}

CASE(the_tasks_of_one_task_start_in_order_while_it_runs, BOTH_POOL_MODES) {
  static int turns[1000];
  CHECK_OK(treadle_set_num_interop_threads(2));
  CHECK_OK(finish_on_worker(start(launch_turns, turns)));
}

static int32_t relaunch_until_done(void* done) {
  return *(atomic_int*)done < 2 ? treadle_launch(relaunch_until_done, done) : 0;
}

static int32_t launch_and_stay(void* done) {
  CHECK_OK(treadle_launch(count_task, done));
  AWAIT(*(atomic_int*)done == 2);
  return 0;
}

CASE(tasks_that_keep_launching_more_starve_no_other, "", "cpus=0") {
  static atomic_int done;
  CHECK_OK(treadle_set_num_interop_threads(2));
  CHECK_OK(treadle_launch(relaunch_until_done, &done));
  CHECK_OK(treadle_launch(launch_and_stay, &done));
  CHECK_OK(treadle_launch(count_task, &done));
  CHECK_OK(treadle_shutdown());
  CHECK_EQ(done, 2);
}

CASE(exactly_the_interop_count_run_at_once, "cpus=1", "", "cpus=1 TREADLE_POOLS=separate") {
  static blocker tasks;
  CHECK_OK(treadle_set_num_interop_threads(5));
  for (int i = 0; i < 8; i++) {
    CHECK_OK(treadle_launch(block, &tasks));
  }
  AWAIT(tasks.entered >= 5);
  linger();
  CHECK_EQ(tasks.entered, 5);

  CHECK_OK(treadle_set_num_interop_threads(7));
  CHECK_EQ(treadle_get_num_interop_threads(), 7);
  AWAIT(tasks.entered >= 7);
  linger();
  CHECK_EQ(tasks.entered, 7);

  // The seven go on, and what is queued behind them obeys the lower count.
  static gauge inside;
  CHECK_OK(treadle_set_num_interop_threads(2));
  for (int i = 0; i < 30; i++) {
    CHECK_OK(treadle_launch(visit_gauge, &inside));
  }
  tasks.open = true;
  AWAIT(inside.left == 30);
  CHECK_RANGE(inside.peak, 1, 2);
}

static int32_t wait_untimed(void* ctx) { return treadle_future_wait(ctx); }

static int32_t wait_timed(void* ctx) { return treadle_future_wait_for(ctx, INT64_MAX); }

CASE(a_task_blocked_on_a_future_does_not_count, BOTH_POOL_MODES) {
  blocker awaited = {.status = 7};
  CHECK_OK(treadle_set_num_interop_threads(2));
  start_blocker(&awaited);
  treadle_future* untimed = start(wait_untimed, awaited.future);
  treadle_future* timed = start(wait_timed, awaited.future);
  CHECK_EQ(finish_on_worker(start(return_seven, NULL)), 7);
  awaited.open = true;
  CHECK_EQ(finish(untimed), 7);
  CHECK_EQ(finish(timed), 7);
  finish_blocker(&awaited);
}

typedef struct {
  pid_t thread;
  int32_t id;
  bool in_region;
} place;

static int32_t note_place(void* ctx) {
  *(place*)ctx = (place){gettid(), treadle_get_thread_num(), treadle_in_parallel_region()};
  return 7;
}

static int32_t expect_a_plain_call(void* unused) {
  (void)unused;
  place seen = {0};
  treadle_future* future = start_intraop(note_place, &seen);
  CHECK(treadle_future_poll(future));
  CHECK_EQ(seen.thread, gettid());
  CHECK_EQ(seen.id, treadle_get_thread_num());
  CHECK_EQ(seen.in_region, treadle_in_parallel_region());
  CHECK_EQ(finish(future), 7);
  return 0;
}

CASE(an_intraop_task_is_a_plain_call_in_a_region_or_with_one_thread, BOTH_POOL_MODES) {
  in_each_chunk(4, expect_a_plain_call, NULL);
  in_each_member(3, expect_a_plain_call, NULL);
  CHECK_OK(finish(start_intraop(expect_a_plain_call, NULL)));
  CHECK_OK(treadle_set_thread_limit(1, NULL));
  expect_a_plain_call(NULL);
  CHECK_OK(treadle_set_thread_limit(0, NULL));
  CHECK_OK(treadle_set_num_threads(1));
  expect_a_plain_call(NULL);
}

CASE(otherwise_it_runs_on_a_worker_in_a_region, BOTH_POOL_MODES, "cpus=1 TREADLE_NUM_THREADS=2") {
  place seen = {0};
  CHECK_EQ(finish_on_worker(start_intraop(note_place, &seen)), 7);
  CHECK(seen.thread != gettid() && seen.in_region);
  CHECK_EQ(seen.id, 0);
}

CASE(intraop_tasks_leave_one_of_the_count_to_the_caller, "cpus=8") {
  static gauge inside;
  CHECK_OK(treadle_set_num_threads(3));
  for (int i = 0; i < 40; i++) {
    CHECK_OK(treadle_intraop_launch(visit_gauge, &inside));
  }
  AWAIT(inside.left == 40);
  CHECK_RANGE(inside.peak, 1, 2);
}

// One fewer than the count is then none, but the task must still run.
CASE(an_intraop_task_runs_after_the_count_fell_to_one_elsewhere) {
  CHECK_EQ(treadle_get_num_threads(), 4);
  set_count_elsewhere(1);
  CHECK_EQ(finish_on_worker(start_intraop(return_seven, NULL)), 7);
}

CASE(a_failure_without_a_future_is_logged_and_counted, "", "cpus=1") {
  capture_log();
  CHECK_EQ(treadle_get_unobserved_failures(), 0);
  CHECK_OK(treadle_launch(return_seven, NULL));
  CHECK_OK(treadle_intraop_launch(return_seven, NULL));
  CHECK_OK(treadle_launch(check_loops, NULL));
  CHECK_OK(treadle_shutdown());
  CHECK_EQ(treadle_get_unobserved_failures(), 2);
  CHECK_EQ(logged.warnings, 2);
  CHECK_CONTAINS(logged.text, "7");
}

typedef struct {
  atomic_int runs;
  atomic_int destroyed;
} owned;

static int32_t use_context(void* ctx) {
  CHECK_EQ(((owned*)ctx)->destroyed, 0);
  return count_task(&((owned*)ctx)->runs);
}

static void destroy_slowly(void* ctx) {
  usleep(1000);
  ((owned*)ctx)->destroyed++;
}

CASE(the_context_is_destroyed_once_before_the_future_is_ready, "", "cpus=1") {
  const treadle_task_options options = {.size = sizeof options, .destroy = destroy_slowly};
  static owned contexts[12];
  for (int i = 0; i < COUNT_OF(contexts); i++) {
    treadle_future* future = NULL;
    CHECK_OK((i % 2 ? treadle_launch_with : treadle_intraop_launch_with)(
        use_context, &contexts[i], &options, i < 8 ? &future : NULL));
    if (future) {
      CHECK_OK(i < 4 ? finish(future) : finish_on_worker(future));
      CHECK_EQ(contexts[i].destroyed, 1);
    }
  }
  CHECK_OK(treadle_shutdown());
  for (int i = 0; i < COUNT_OF(contexts); i++) {
    CHECK(contexts[i].runs == 1 && contexts[i].destroyed == 1);
  }
}
