// Graphs that are wide enough, on machines that are large enough, for a run to spread its nodes.
#include "support/graph.h"
#include "support/runner.h"

enum { CORES = 24, WIDTH = 700, FANS = 3 };

static struct {
  // Plain, so that a join that came too soon would also be a race.
  int spokes[FANS][WIDTH];
  int joined;
  int* failing;
} fans;

static int32_t spoke(void* visits) {
  CHECK_EQ(fans.joined, ((int*)visits - fans.spokes[0]) / WIDTH);
  ++*(int*)visits;
  return visits == fans.failing ? 7 : 0;
}

static int32_t hub(void* unused) {
  (void)unused;
  for (int i = 0; i < WIDTH; i++) {
    CHECK_EQ(fans.spokes[fans.joined][i], 1);
  }
  fans.joined++;
  return 0;
}

CASE(a_wide_join_comes_after_all_its_nodes_also_once_a_run_has_failed, "cpus=24", "cpus=2",
     "cpus=24 TREADLE_NUM_THREADS=3") {
  treadle_graph* graph = new_graph();
  treadle_lane* lane = new_lane(NULL, NULL);
  for (int fan = 0; fan < FANS; fan++) {
    for (int i = 0; i < WIDTH; i++) {
      add(graph, "", spoke, &fans.spokes[fan][i], NODE(READS(1), .io = fan == 1 && i % 100 == 0));
    }
    add(graph, "", hub, NULL, NODE(WRITES(1), .lane = fan == 1 ? lane : NULL));
  }
  for (int run = 0; run < 60; run++) {
    memset(&fans, 0, sizeof fans);
    const bool fails = run % 4 == 1;
    fans.failing = fails ? &fans.spokes[run % FANS][run * 37 % WIDTH] : NULL;
    const treadle_run_options* options =
        RUN(.mode = TREADLE_RUN_PARALLEL, .max_in_flight = run % 5 ? 0 : 9);
    CHECK_EQ(run % 3 ? treadle_graph_run(graph, NULL, options) : finish(launch(graph, options)),
             fails ? 7 : 0);
    CHECK_EQ(fans.joined, fails ? run % FANS : FANS);
  }
}

CASE(a_fan_reaches_every_core, "cpus=24") {
  meeting everyone = {.parties = CORES};
  treadle_graph* graph = new_graph();
  add(graph, "", pause_briefly, NULL, NODE(WRITES(1)));
  for (int i = 0; i < CORES; i++) {
    add(graph, "", attend, &everyone, NODE(READS(1)));
  }
  for (int run = 0; run < 10; run++) {
    everyone.arrived = 0;
    CHECK_OK(treadle_graph_run(graph, NULL, IN_PARALLEL));
    CHECK_EQ(everyone.arrived, CORES);
  }
}

static int32_t take_turn(void* turn) {
  static intptr_t next;
  CHECK_EQ((intptr_t)turn, next++);
  return 0;
}

CASE(one_at_a_time_the_longest_path_goes_first_among_all, "cpus=24") {
  treadle_graph* graph = new_graph();
  for (int i = 0; i < WIDTH; i++) {
    const intptr_t turn = i * 37 % WIDTH;
    add(graph, "", take_turn, (void*)turn, NODE(.cost = 1000000 - 1000 * turn));
  }
  CHECK_OK(treadle_graph_run(graph, NULL, RUN(.mode = TREADLE_RUN_PARALLEL, .max_in_flight = 1)));
  CHECK_OK(take_turn((void*)(intptr_t)WIDTH));
}
