// Long backlogs and long chains of endings take no more stack or memory than short ones, and
// leave no threads behind.
#include "support/graph.h"
#include "support/heap.h"
#include "support/process.h"

enum { LINKS = 60000 };

static treadle_future* futures[LINKS + 1];
static atomic_int calls;

static void cancel_next(void* next) {
  treadle_future* future = *(treadle_future**)next;
  CHECK(!future || treadle_future_cancel(future));
}

static void cancel_next_and_wait(void* next, treadle_status status) {
  treadle_future* future = *(treadle_future**)next;
  cancel_next(next);
  CHECK(!future || treadle_future_wait(future) == status);
}

static void* cancel_the_chain(void* unused) {
  CHECK(treadle_future_cancel(futures[0]));
  for (int i = 0; i < LINKS; i++) {
    CHECK(treadle_future_poll(futures[i]));
    CHECK_EQ(finish(futures[i]), TREADLE_ERROR_CANCELLED);
  }
  return unused;
}

static int32_t never(void* ctx) { FAIL("the cancelled task %p ran", ctx); }

CASE(each_callback_cancels_the_next_task_on_a_small_stack) {
  blocker ahead = {0};
  block_the_queue(&ahead);
  for (int i = 0; i < LINKS; i++) {
    futures[i] = start(never, NULL);
    CHECK_OK(treadle_future_on_complete(futures[i], cancel_next_and_wait, &futures[i + 1]));
  }
  pthread_attr_t attributes;
  pthread_t thread;
  CHECK_OK(pthread_attr_init(&attributes));
  CHECK_OK(pthread_attr_setstacksize(&attributes, (size_t)160 << 10));
  CHECK_OK(real_pthread_create(&thread, &attributes, cancel_the_chain, NULL));
  join(thread);
  finish_blocker(&ahead);
}

CASE(each_destructor_cancels_the_next_task) {
  blocker ahead = {0};
  block_the_queue(&ahead);
  for (int i = 0; i < LINKS; i++) {
    futures[i] =
        start_with(never, &futures[i + 1], TASK(.destroy = cancel_next, .priority = i % 3));
  }
  cancel_the_chain(NULL);
  finish_blocker(&ahead);
}

static treadle_graph* graph_on_a_busy_lane(blocker* ahead, treadle_lane* lane) {
  ahead->future = start_with(block, ahead, TASK(.lane = lane));
  AWAIT(ahead->entered);
  treadle_graph* graph = new_graph();
  add(graph, "", count_task, &calls, NODE(.lane = lane));
  return graph;
}

CASE(each_runs_destructor_cancels_the_next_run) {
  blocker ahead = {0};
  treadle_graph* graph = graph_on_a_busy_lane(&ahead, new_lane(NULL, NULL));
  for (int i = 0; i < LINKS; i++) {
    CHECK_OK(
        treadle_graph_launch(graph, &futures[i + 1], RUN(.destroy = cancel_next), &futures[i]));
  }
  cancel_the_chain(NULL);
  // It takes over the memory of a cancelled run, whose node is still in the lane's queue.
  treadle_future* survivor = launch(graph, NULL);
  finish_blocker(&ahead);
  CHECK_OK(finish(survivor));
  CHECK_OK(treadle_shutdown());
  CHECK_EQ(calls, 1);
}

// Each piece of work is cancelled when the next is behind it, and one that stays is ahead of both.
CASE(cancelled_work_does_not_pile_up_in_a_queue_that_stands_still) {
  blocker ahead = {0};
  blocker on_lane = {0};
  block_the_queue(&ahead);
  treadle_lane* lane = new_lane(NULL, NULL);
  treadle_graph* graph = graph_on_a_busy_lane(&on_lane, lane);
  const treadle_task_options* kinds[] = {TASK(.priority = 0), TASK(.priority = 1),
                                         TASK(.lane = lane),
                                         TASK(.after = &ahead.future, .after_count = 1), NULL};
  long before = heap.live_bytes;
  for (int kind = 0; kind < COUNT_OF(kinds); kind++) {
    treadle_future* last = NULL;
    for (int i = 0; i < 10000; i++) {
      treadle_future* next =
          kinds[kind] ? start_with(count_task, &calls, kinds[kind]) : launch(graph, NULL);
      CHECK(i < 2 || treadle_future_cancel(last));
      treadle_future_free(last);
      last = next;
    }
    treadle_future_free(last);
    CHECK(heap.live_bytes - before < 30000);
  }
  finish_blocker(&ahead);
  finish_blocker(&on_lane);
  CHECK_OK(treadle_shutdown());
  CHECK_EQ(calls, 2 * COUNT_OF(kinds));
}

CASE(a_queued_task_takes_under_220_bytes) {
  blocker ahead = {0};
  block_the_queue(&ahead);
  long before = heap.live_bytes;
  // Just past a power of two, where a growing queue wastes the most.
  for (int i = 0; i < 66000; i++) {
    CHECK_OK(treadle_launch(count_task, &calls));
  }
  CHECK_RANGE((heap.live_bytes - before) / 66000, 1, 219);
  finish_blocker(&ahead);
  CHECK_OK(treadle_shutdown());
  CHECK_EQ(calls, 66000);
  CHECK(heap.live_bytes - before < 100000);
}

static int32_t wait_for_the_one_before(void* future) {
  calls++;
  return treadle_future_wait(future);
}

CASE(the_threads_of_a_burst_of_waiters_end, "cpus=2") {
  enum { WAITERS = 100 };
  blocker first = {0};
  start_blocker(&first);
  futures[0] = first.future;
  for (int i = 0; i < WAITERS; i++) {
    futures[i + 1] = start(wait_for_the_one_before, futures[i]);
  }
  AWAIT(calls == WAITERS);
  CHECK(other_threads().count > WAITERS / 2);
  first.open = true;
  CHECK_OK(treadle_future_wait(futures[WAITERS]));
  // A worker for each core, and the monitor.
  AWAIT(other_threads().count <= 3);
}
