// OpenMP regions beside and inside the C API's loops, tasks and teams, on one set of workers.
#include "../c/support/graph.h"
#include "support/regions.h"

static int size_of_a_region(void) {
  atomic_int members = 0;
#pragma omp parallel num_threads(3)
  members++;
  return members;
}

static int32_t expect_in_a_region(void* unused) {
  (void)unused;
  int number = omp_get_thread_num();
  CHECK(omp_in_parallel());
  CHECK(treadle_in_parallel_region());
  CHECK_EQ(size_of_a_region(), 1);
  CHECK_EQ(chunks_of_a_loop(), 1);
  check_constructs();
  CHECK_EQ(omp_get_thread_num(), number);
  return 0;
}

static int32_t expect_top_level(void* unused) {
  (void)unused;
  CHECK(!omp_in_parallel());
  CHECK(!treadle_in_parallel_region());
  CHECK_EQ(omp_get_level(), 0);
  CHECK_EQ(omp_get_thread_num(), 0);
  CHECK_EQ(omp_get_num_threads(), 1);
  CHECK_EQ(omp_get_max_threads(), DEFAULT_CPUS);
  CHECK_EQ(size_of_a_region(), 3);
  CHECK_EQ(chunks_of_a_loop(), DEFAULT_CPUS);
  return 0;
}

CASE(chunks_and_members_are_in_a_region_for_both_apis, "", "TREADLE_THREADING=SERIAL") {
  in_each_chunk(4, expect_in_a_region, NULL);
  in_each_member(3, expect_in_a_region, NULL);
  in_each_omp_member(3, expect_in_a_region, NULL);
  CHECK_OK(finish_on_worker(start_intraop(expect_in_a_region, NULL)));
  expect_top_level(NULL);
}

CASE(a_helper_of_either_loop_is_in_a_region) {
  with_a_helper(treadle_parallel_for, expect_in_a_region, NULL);
  with_a_helper(treadle_parallel_for_dynamic, expect_in_a_region, NULL);
}

CASE(launched_tasks_and_inline_loops_are_not, BOTH_POOL_MODES) {
  CHECK_OK(finish_on_worker(start(expect_top_level, NULL)));
  in_each_chunk(1, expect_top_level, NULL);
}

CASE(a_region_of_one_is_not_either) {
#pragma omp parallel num_threads(1)
  {
    CHECK(!treadle_in_parallel_region());
    CHECK_EQ(chunks_of_a_loop(), DEFAULT_CPUS);
    CHECK_EQ(size_of_a_region(), 3);
  }
}

static int32_t open_a_team(void* unused) {
  (void)unused;
  check_whole_team(3);
  return 0;
}

CASE(with_nesting_on_inner_regions_get_their_teams) {
  omp_set_max_active_levels(2);
  in_each_chunk(4, open_a_team, NULL);
  with_a_helper(treadle_parallel_for_dynamic, open_a_team, NULL);
  in_each_member(3, open_a_team, NULL);
  in_each_omp_member(3, open_a_team, NULL);
}

// An orphaned construct binds to the chunk alone, or it would wait for members that never come.
static int32_t run_orphaned_constructs(void* unused) {
  (void)unused;
  atomic_int items = 0;
#pragma omp for schedule(dynamic)
  for (int i = 0; i < 10; i++) {
    items++;
  }
#pragma omp task shared(items)
  items++;
#pragma omp barrier
  CHECK_EQ(items, 11);
  return 0;
}

CASE(a_chunk_is_no_member_of_the_team_around_its_loop) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
    with_a_helper(treadle_parallel_for_dynamic, run_orphaned_constructs, NULL);
    in_each_member(2, run_orphaned_constructs, NULL);
    CHECK_EQ(omp_get_thread_num(), 1);
  }
}

static int32_t expect_nothing_of_the_waiter(void* waiter) {
  CHECK_EQ(gettid(), *(pid_t*)waiter);
  expect_top_level(NULL);
  run_orphaned_constructs(NULL);
  omp_set_num_threads(9);
  return 0;
}

static int32_t run_a_task_by_waiting(void* unused) {
  (void)unused;
  pid_t self = gettid();
  int number = omp_get_thread_num();
  int level = omp_get_level();
  omp_set_num_threads(7);
  CHECK_OK(finish(start(expect_nothing_of_the_waiter, &self)));
  CHECK_EQ(omp_get_thread_num(), number);
  CHECK_EQ(omp_get_level(), level);
  CHECK_EQ(omp_get_max_threads(), 7);
  return 0;
}

CASE(a_task_run_by_its_waiter_sees_none_of_its_openmp_state) {
  blocker ahead = {0};
  block_the_queue(&ahead);
  in_each_omp_member(3, run_a_task_by_waiting, NULL);
  in_each_chunk(4, run_a_task_by_waiting, NULL);
  run_a_task_by_waiting(NULL);
  finish_blocker(&ahead);
}

static int32_t leave_a_count_behind(void* unused) {
  CHECK_EQ(omp_get_max_threads(), DEFAULT_CPUS);
  omp_set_num_threads(2);
  return pause_briefly(unused);
}

CASE(a_task_leaves_no_openmp_state_on_its_worker) {
  for (int round = 0; round < 20; round++) {
    CHECK_OK(finish_on_worker(start(leave_a_count_behind, NULL)));
  }
}

// Each base-5 digit of `ctx` picks the kind of work at one level, under a leading 1.
static int32_t nest(void* ctx) {
  enum { KINDS = 5 };
  intptr_t path = (intptr_t)ctx;
  void* rest = (void*)(path / KINDS);
  if (path == 1) {
    check_constructs();
    return 0;
  }
  switch (path % KINDS) {
    case 0:
#pragma omp parallel num_threads(2)
    {
#pragma omp task
      nest(rest);
#pragma omp barrier
    } break;
    case 1:
      in_each_chunk(2, nest, rest);
      break;
    case 2:
      CHECK_OK(treadle_parallel_for_dynamic(0, 2, 1, step_as_range, &(step){nest, rest, 0}));
      break;
    case 3:
      in_each_member(2, nest, rest);
      break;
    default:
      CHECK_OK(finish(start(nest, rest)));
  }
  return 0;
}

CASE(every_kind_nests_in_every_other, "cpus=1", "cpus=3", "cpus=2 OMP_MAX_ACTIVE_LEVELS=4") {
  for (intptr_t path = 125; path < 250; path++) {
    trying("path %d", (int)path);
    nest((void*)path);
  }
}

static int32_t expect_a_known_thread(void* members) {
  const pid_t* known = members;
  CHECK(gettid() == known[0] || gettid() == known[1]);
  return 0;
}

CASE(a_regions_threads_are_the_helpers_of_its_callers_loops, STRICT " cpus=2") {
  pid_t members[2];
  atomic_int arrived = 0;
#pragma omp parallel
  {
    members[omp_get_thread_num()] = gettid();
    meet(&arrived, 2);
  }
  for (int round = 0; round < 20; round++) {
    with_a_helper(treadle_parallel_for, expect_a_known_thread, members);
    with_a_helper(treadle_parallel_for_dynamic, expect_a_known_thread, members);
    // A helper that is still leaving a loop is busy, and a team does not wait for it.
    AWAIT(other_threads_sleep());
    in_each_omp_member(2, expect_a_known_thread, members);
  }
  CHECK_EQ(machine.threads_started, 1);
}

CASE(regions_and_loops_in_turn_keep_one_set_of_workers, STRICT) {
  check_whole_team(DEFAULT_CPUS);
  for (int round = 0; round < 200; round++) {
    check_loops(NULL);
    check_constructs();
  }
  CHECK_EQ(machine.threads_started, DEFAULT_CPUS - 1);
}

CASE(regions_work_again_after_a_shutdown) {
  for (int round = 0; round < 3; round++) {
    check_constructs();
    CHECK_OK(treadle_shutdown());
    AWAIT(other_threads().count == 0);
  }
}

static void* shut_down(void* unused) {
  CHECK_OK(treadle_shutdown());
  return unused;
}

// After a pause a caller reads its mask as a region begins, and again before it starts a thread.
static void shut_down_before_a_thread_starts(void) {
  static int reads;
  if (gettid() == getpid() && ++reads == 2) {
    machine.on_mask_read = NULL;
    join(spawn(shut_down, NULL));
  }
}

CASE(a_team_may_grow_during_a_shutdown, STRICT) {
  check_whole_team(2);
  linger();
  machine.on_mask_read = shut_down_before_a_thread_starts;
  check_whole_team(3);
  CHECK(machine.on_mask_read == NULL);
}

static int32_t expect_no_region(void* unused) {
  (void)unused;
  CHECK_EQ(size_of_a_region(), 3);
  CHECK(!omp_in_parallel());
  CHECK_EQ(omp_get_level(), 0);
  return 0;
}

CASE(a_graphs_node_is_in_no_region_even_if_its_caller_is) {
  treadle_graph* graph = new_graph();
  add(graph, "node", expect_no_region, NULL, NULL);
  in_each_omp_member(2, run_graph, graph);
  treadle_graph_free(graph);
}
