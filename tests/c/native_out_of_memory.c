// Memory runs out at each allocation of a call in turn. The call gives a status, and nothing is
// lost.
#include "support/graph.h"
#include "support/heap.h"
#include "support/log.h"
#include "support/runner.h"

static atomic_int calls;
static atomic_int destroyed;

static void destroy(void* unused) { destroyed += !unused || unused == &calls; }

static int32_t count_node(void* ctx, void* run_ctx) { return count_task(ctx ? ctx : run_ctx); }

static void finish_at_once(void* ctx, void* run_ctx, treadle_pending* pending) {
  CHECK_OK(treadle_pending_finish(pending, count_node(ctx, run_ctx)));
}

// Calls `attempt` with room for ever more allocations, until it succeeds. Returns how often it
// failed.
static int persist(treadle_task_fn attempt, void* ctx) {
  for (int failures = 0;; failures++) {
    ration_allocations(failures);
    treadle_status status = attempt(ctx);
    ration_allocations(LONG_MAX);
    if (status == TREADLE_OK) {
      return failures;
    }
    CHECK_EQ(status, TREADLE_ERROR_NO_MEMORY);
    CHECK_CONTAINS(treadle_last_error(), "memory");
  }
}

static treadle_future* future;

static int32_t launch_task(void* options) {
  return treadle_launch_with(count_task, &calls, options, &future);
}

static void on_end(void* ctx, treadle_status status) { CHECK_EQ(count_task(ctx), status); }

static int32_t add_callback(void* ctx) { return treadle_future_on_complete(future, on_end, ctx); }

CASE(a_launch_of_any_kind_is_refused_whole) {
  blocker ahead = {0};
  blocker on_lane = {0};
  block_the_queue(&ahead);
  treadle_lane* lane = new_lane(NULL, NULL);
  on_lane.future = start_with(block, &on_lane, TASK(.lane = lane));
  treadle_task_options* kinds[] = {TASK(.priority = 0), TASK(.priority = -1), TASK(.lane = lane),
                                   TASK(.after = &ahead.future, .after_count = 1)};
  // Enough for each queue to outgrow any block that might stand in for the system's.
  for (int i = 0; i < 1500 * COUNT_OF(kinds); i++) {
    kinds[i % COUNT_OF(kinds)]->destroy = destroy;
    CHECK(persist(launch_task, kinds[i % COUNT_OF(kinds)]) > 0);
    CHECK(persist(add_callback, &calls) > 0);
    treadle_future_free(future);
  }
  finish_blocker(&ahead);
  finish_blocker(&on_lane);
  CHECK_OK(treadle_shutdown());
  CHECK_EQ(calls, 3000 * COUNT_OF(kinds));
  CHECK_EQ(destroyed, 1500 * COUNT_OF(kinds));
}

enum { NODES = 6000 };

static int32_t make_graph(void* out) { return treadle_graph_new(out); }

static int32_t add_node(void* graph) {
  static uint64_t added;
  const treadle_node_options* options =
      NODE(READS(added / 2 << 20, added / 3 << 20), WRITES((added + 1) << 20), .cost = 1);
  treadle_status status =
      added % 2 ? treadle_graph_add(graph, "node", count_node, NULL, options, NULL)
                : treadle_graph_add_deferred(graph, "node", finish_at_once, NULL, options, NULL);
  added += status == TREADLE_OK;
  return status;
}

static int32_t build(void* graph) { return treadle_graph_build(graph); }

static int32_t draw(void* graph) { return treadle_graph_to_dot(graph, NULL, 0, NULL); }

static int32_t run(void* graph) {
  return treadle_graph_run(graph, &calls, RUN(.destroy = destroy));
}

static int32_t launch_run(void* graph) {
  return treadle_graph_launch(graph, &calls, RUN(.destroy = destroy), &future);
}

CASE(a_graph_outlives_each_refusal) {
  check_all_kinds_of_work();
  treadle_graph* graph = NULL;
  CHECK(persist(make_graph, &graph) > 0);
  for (int i = 0; i < NODES; i++) {
    persist(add_node, graph);
  }
  CHECK_OK(treadle_graph_add_edge(graph, NODES - 1, NODES - 2));
  CHECK(persist(build, graph) > 10);
  CHECK(persist(draw, graph) > 1);
  CHECK(persist(run, graph) > 1);
  CHECK(calls == NODES && destroyed == 1);

  // Memory may also run out once the launch has been accepted, and then the future says so.
  CHECK(persist(launch_run, graph) > 0);
  treadle_status status = finish(future);
  CHECK(status == TREADLE_ERROR_NO_MEMORY ? calls == NODES : status == 0 && calls == 2 * NODES);
  CHECK_EQ(destroyed, 2);
  CHECK_OK(run(graph));
  treadle_graph_free(graph);
}
