// Tasks that start after other futures.
#include "support/graph.h"
#include "support/log.h"
#include "support/runner.h"

#define FUTURES(...) ((treadle_future*[]){__VA_ARGS__})
#define AFTER(...) .after = FUTURES(__VA_ARGS__), .after_count = COUNT_OF(FUTURES(__VA_ARGS__))

static void count_destruction(void* ctx) { *(atomic_int*)ctx += 100; }

CASE(a_task_starts_once_all_its_futures_are_ready, BOTH_POOL_MODES) {
  blocker first = {0};
  mailbox node = NULL;
  treadle_graph* graph = new_graph();
  CHECK_OK(treadle_graph_add_deferred(graph, "", leave_pending, &node, NULL, NULL));
  start_blocker(&first);
  treadle_future* run = launch(graph, NULL);
  treadle_future* ready = start(check_loops, NULL);
  CHECK_OK(treadle_future_wait(ready));

  atomic_int calls = 0;
  treadle_future* const all[] = {ready, first.future, run, first.future};
  const treadle_task_options* places[] = {TASK(.priority = 0), TASK(.priority = 3), TASK(.io = 1),
                                          TASK(.lane = new_lane(NULL, NULL))};
  treadle_future* later[COUNT_OF(places)];
  for (int i = 0; i < COUNT_OF(places); i++) {
    treadle_task_options options = *places[i];
    options.after = all;
    options.after_count = COUNT_OF(all);
    later[i] = start_with(count_task, &calls, &options);
  }
  treadle_future_free(run);
  finish_blocker(&first);
  CHECK_EQ(treadle_future_wait_for(later[0], 20000000), TREADLE_ERROR_TIMEOUT);
  CHECK_EQ(calls, 0);
  finish_pending(&node, 0);
  for (int i = 0; i < COUNT_OF(later); i++) {
    CHECK_OK(i % 2 ? finish(later[i]) : finish_on_worker(later[i]));
  }
  CHECK_OK(finish(start_with(count_task, &calls, TASK(AFTER(ready)))));
  CHECK_EQ(calls, 5);
  treadle_future_free(ready);
}

static int steps_taken;  // Not atomic: each step comes after the last.

static int32_t take_step(void* number) {
  CHECK_EQ(steps_taken++, (intptr_t)number);
  return 0;
}

static treadle_future* pipeline(treadle_future* first, intptr_t steps) {
  treadle_future* last = start_with(take_step, NULL, TASK(AFTER(first)));
  for (intptr_t step = 1; step < steps; step++) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the context is only a number.
    treadle_future* next = start_with(take_step, (void*)step, TASK(AFTER(last)));
    treadle_future_free(last);
    last = next;
  }
  return last;
}

CASE(a_pipeline_takes_no_thread_for_each_step) {
  blocker first = {0};
  start_blocker(&first);
  treadle_future* last = pipeline(first.future, 50000);
  finish_blocker(&first);
  CHECK_OK(finish(last));
  CHECK_EQ(steps_taken, 50000);
  CHECK_RANGE(machine.threads_started, 1, 20);
}

CASE(a_failure_goes_down_a_long_pipeline_and_is_reported_once) {
  capture_log();
  blocker first = {.status = 7};
  start_blocker(&first);
  treadle_future_free(pipeline(first.future, 10));
  treadle_future* last = pipeline(first.future, 100000);
  treadle_future_free(first.future);
  first.open = true;
  CHECK_EQ(finish(last), 7);
  CHECK_OK(treadle_shutdown());
  CHECK_EQ(steps_taken, 0);
  CHECK_EQ(treadle_get_unobserved_failures(), 1);
}

static int32_t fail_as_node(void* ctx, void* run_ctx) { return return_seven(ctx ? ctx : run_ctx); }

CASE(a_failed_run_is_named_by_the_task_after_it) {
  treadle_graph* graph = new_graph();
  CHECK_OK(treadle_graph_add(graph, "culprit", fail_as_node, NULL, NULL, NULL));
  treadle_future* run = launch(graph, NULL);
  CHECK_EQ(finish(start_with(check_loops, NULL, TASK(AFTER(run)))), 7);
  CHECK_CONTAINS(treadle_last_error(), "culprit");
  treadle_future_free(run);
}

CASE(cancelling_ends_a_task_at_once_and_those_after_it) {
  blocker first = {0};
  start_blocker(&first);
  atomic_int calls = 0;
  treadle_future* second =
      start_with(count_task, &calls, TASK(AFTER(first.future), .destroy = count_destruction));
  treadle_future* third =
      start_with(count_task, &calls, TASK(AFTER(second), .destroy = count_destruction));
  CHECK(treadle_future_cancel(second));
  CHECK_EQ(finish(second), TREADLE_ERROR_CANCELLED);
  CHECK_EQ(finish(third), TREADLE_ERROR_CANCELLED);
  finish_blocker(&first);
  CHECK_OK(treadle_shutdown());
  CHECK_EQ(calls, 200);
}

CASE(a_launch_or_a_cancellation_may_race_the_future_before, WAIT_POLICIES) {
  for (int round = 0; round < 3000; round++) {
    atomic_int calls = 0;
    treadle_future* first = start(count_task, &calls);
    check_sum(treadle_parallel_for, round % 500);
    treadle_future* second =
        start_with(count_task, &calls, TASK(AFTER(first), .destroy = count_destruction));
    bool cancelled = round % 2 && treadle_future_cancel(second);
    CHECK_EQ(finish(second), cancelled ? TREADLE_ERROR_CANCELLED : 0);
    CHECK_OK(finish(first));
    CHECK_EQ(calls, 102 - cancelled);
  }
}

static int32_t wait_for_a_pipeline(void* unused) {
  treadle_future* first = start(check_loops, unused);
  CHECK_OK(finish(pipeline(first, 100)));
  return finish(first);
}

CASE(a_pipeline_ends_though_every_thread_is_refused, BOTH_POOL_MODES) {
  capture_log();
  machine.threads_allowed = 0;
  CHECK_OK(finish(start(wait_for_a_pipeline, NULL)));
  CHECK_EQ(steps_taken, 100);
}

CASE(bad_lists_are_refused) {
  atomic_int calls = 0;
  treadle_future* first = start(check_loops, NULL);
  CHECK_EQ(treadle_launch_with(count_task, &calls, TASK(.after_count = 1), NULL),
           TREADLE_ERROR_INVALID_ARGUMENT);
  CHECK_EQ(treadle_launch_with(count_task, &calls, TASK(AFTER(first, NULL)), NULL),
           TREADLE_ERROR_INVALID_ARGUMENT);
  CHECK_CONTAINS(treadle_last_error(), "after[1]");
  CHECK_EQ(treadle_intraop_launch_with(count_task, &calls, TASK(AFTER(first)), NULL),
           TREADLE_ERROR_INVALID_ARGUMENT);
  CHECK_OK(finish(first));
  CHECK_OK(treadle_shutdown());
  CHECK_EQ(calls, 0);
}
