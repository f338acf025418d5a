// Small pieces of work whose results are known, and ways to get a callback to a certain place.
#pragma once

#include <treadle.h>

#include "sync.h"

// The variants in which every way of waiting is tried.
#define WAIT_POLICIES "", "TREADLE_WAIT_POLICY=active", "TREADLE_WAIT_POLICY=passive"
#define BOTH_POOL_MODES "", "TREADLE_POOLS=separate"

typedef treadle_status (*loop_fn)(int64_t begin, int64_t end, int64_t grain, treadle_range_fn body,
                                  void* ctx);

static inline treadle_loop_options at_most(int32_t threads) {
  return (treadle_loop_options){.size = sizeof(treadle_loop_options), .max_threads = threads};
}

static inline const char* parallel_info(void) {
  static char text[4096];
  CHECK_RANGE(treadle_get_parallel_info(text, sizeof text), 1, sizeof text - 1);
  return text;
}

// Callbacks that only count their calls, in the atomic_int at `ctx`.

static inline int32_t count_task(void* ctx) {
  ++*(atomic_int*)ctx;
  return 0;
}

static inline int32_t count_range(void* ctx, int64_t begin, int64_t end) {
  (void)begin, (void)end;
  return count_task(ctx);
}

static inline int32_t count_member(void* ctx, treadle_team* team, int32_t member, int32_t members) {
  (void)team, (void)member, (void)members;
  return count_task(ctx);
}

static inline int32_t return_seven(void* ctx) {
  (void)ctx;
  return 7;
}

static inline void* set_count(void* count) {
  CHECK_OK(treadle_set_num_threads(*(int*)count));
  return NULL;
}

static inline void set_count_elsewhere(int count) { join(spawn(set_count, &count)); }

// How many chunks the caller's T gives a long ATen loop.
static inline int chunks_of_a_loop(void) {
  atomic_int calls = 0;
  CHECK_OK(treadle_parallel_for(0, (int64_t)1 << 40, 1, count_range, &calls));
  return calls;
}

// Takes long enough for a helper to arrive, also on a host with one core.
static inline int32_t pause_briefly(void* unused) {
  (void)unused;
  usleep(20);
  return 0;
}

static inline int32_t visit_gauge(void* inside) {
  gauge_visit(inside);
  return 0;
}

// Adapters that run a `step` as any kind of callback.

typedef struct {
  treadle_task_fn run;
  void* ctx;
  atomic_int arrived;
} step;

static inline int32_t step_as_range(void* ctx, int64_t begin, int64_t end) {
  (void)begin, (void)end;
  step* body = ctx;
  return body->run(body->ctx);
}

static inline int32_t step_as_member(void* ctx, treadle_team* team, int32_t member,
                                     int32_t members) {
  (void)team;
  return step_as_range(ctx, member, members);
}

static inline int32_t step_after_meeting(void* ctx, int64_t begin, int64_t end) {
  meet(&((step*)ctx)->arrived, 2);
  return step_as_range(ctx, begin, end);
}

static inline void in_each_chunk(int chunks, treadle_task_fn run, void* ctx) {
  CHECK_OK(treadle_parallel_for(0, chunks, 1, step_as_range, &(step){.run = run, .ctx = ctx}));
}

static inline void in_each_member(int members, treadle_task_fn run, void* ctx) {
  CHECK_OK(treadle_team_run(members, step_as_member, &(step){.run = run, .ctx = ctx}));
}

// Runs `run` on the caller and on a helper. Native backend only, with a core to spare: chunks may
// not wait for each other in general, but there a loop that stays open does get a helper.
static inline void with_a_helper(loop_fn loop, treadle_task_fn run, void* ctx) {
  CHECK_OK(loop(0, 2, 1, step_after_meeting, &(step){.run = run, .ctx = ctx}));
}

static inline void check_a_helper_comes(void) {
  atomic_int calls = 0;
  with_a_helper(treadle_parallel_for, count_task, &calls);
  CHECK_EQ(calls, 2);
}

static inline treadle_future* start(treadle_task_fn task, void* ctx) {
  treadle_future* future = NULL;
  CHECK_OK(treadle_launch_future(task, ctx, &future));
  return future;
}

static inline treadle_future* start_intraop(treadle_task_fn task, void* ctx) {
  treadle_future* future = NULL;
  CHECK_OK(treadle_intraop_launch_future(task, ctx, &future));
  return future;
}

static inline treadle_status finish(treadle_future* future) {
  treadle_status status = treadle_future_wait(future);
  treadle_future_free(future);
  return status;
}

// As `finish`, but leaves the task to a worker.
static inline treadle_status finish_on_worker(treadle_future* future) {
  AWAIT(treadle_future_poll(future));
  return finish(future);
}

// A chain of tasks, each waiting for the next, as long as the int at `ctx`. Returns its length.
static inline int32_t chain(void* ctx) {
  int below = *(int*)ctx - 1;
  return below < 0 ? 0 : 1 + finish(start(chain, &below));
}

// Workers end with their last caller, so a case that counts them across its threads' lives is one
// too.
static inline void become_a_caller(void) { CHECK(treadle_get_num_threads() > 0); }

// A task that holds its thread until the case lets it go.
typedef struct {
  atomic_int entered;
  atomic_bool open;
  int32_t status;
  treadle_future* future;
} blocker;

static inline int32_t block(void* ctx) {
  blocker* task = ctx;
  task->entered++;
  AWAIT(task->open);
  return task->status;
}

static inline void start_blocker(blocker* task) {
  task->future = start(block, task);
  AWAIT(task->entered);
}

// Afterwards, inter-op tasks stay queued until `finish_blocker`.
static inline void block_the_queue(blocker* task) {
  CHECK_OK(treadle_set_num_interop_threads(1));
  start_blocker(task);
}

static inline void finish_blocker(blocker* task) {
  task->open = true;
  CHECK_EQ(finish(task->future), task->status);
}

// Work that checks its own result.

static inline int32_t add_indices(void* ctx, int64_t begin, int64_t end) {
  // Volatile, so that a long range takes long enough to be worth sharing.
  volatile int64_t sum = 0;
  for (int64_t i = begin; i < end; i++) {
    sum += i + 1;
  }
  *(atomic_llong*)ctx += sum;
  return 0;
}

static inline void check_sum(loop_fn loop, int64_t items) {
  atomic_llong sum = 0;
  CHECK_OK(loop(0, items, 1, add_indices, &sum));
  CHECK_EQ(sum, items * (items + 1) / 2);
}

static inline int32_t check_loops(void* unused) {
  (void)unused;
  check_sum(treadle_parallel_for, 20000);
  check_sum(treadle_parallel_for_dynamic, 20000);
  return 0;
}

static inline int32_t count_at_barrier(void* ctx, treadle_team* team, int32_t member,
                                       int32_t members) {
  (void)member;
  count_task(ctx);
  CHECK_OK(treadle_team_barrier(team));
  CHECK_EQ(*(atomic_int*)ctx, members);
  return 0;
}

static inline void check_team(int members) {
  atomic_int arrived = 0;
  CHECK_OK(treadle_team_run(members, count_at_barrier, &arrived));
  CHECK_EQ(arrived, members);
}

static inline void check_all_kinds_of_work(void) {
  check_loops(NULL);
  CHECK_OK(finish_on_worker(start(check_loops, NULL)));
  CHECK_OK(finish_on_worker(start_intraop(check_loops, NULL)));
  check_team(3);
}

static inline int32_t nest_further(void* ctx, int64_t begin, int64_t end) {
  int depth = *(int*)ctx - 1;
  if (begin > 0 || end <= 0) {
    return 0;
  }
  return depth == 0 ? 7 : treadle_parallel_for_dynamic(0, 2, 1, nest_further, &depth);
}

// The status of the innermost of `depth` balanced loops comes all the way out.
static inline void check_nesting(int depth) {
  CHECK_EQ(treadle_parallel_for_dynamic(0, 2, 1, nest_further, &depth), 7);
}
