// Forks, exits, and callers that come and go.
#include <setjmp.h>

#include "../c/support/heap.h"
#include "support/regions.h"

static void work_in_child(const void* generations) {
  CHECK_EQ(other_threads().count, 0);
  check_whole_team(DEFAULT_CPUS);
  check_constructs();
  int left = *(const int*)generations - 1;
  if (left > 0) {
    in_child(work_in_child, &left);
  }
}

CASE(a_child_forked_after_regions_has_its_own_teams) {
  check_whole_team(DEFAULT_CPUS);
  check_constructs();
  in_child(work_in_child, &(int){3});
  check_whole_team(DEFAULT_CPUS);
  CHECK(machine.threads_started == DEFAULT_CPUS - 1 || teams_are_flexible());
}

CASE(a_child_forked_while_others_run_regions_has_too) {
  static atomic_int rounds;
  spawn(keep_opening_regions, &rounds);
  spawn(keep_opening_regions, &rounds);
  for (int round = 1; round <= 20; round++) {
    AWAIT(rounds >= round);
    in_child(work_in_child, &(int){1});
  }
}

static int32_t stay_in_critical_sections(void* task) {
#pragma omp critical
#pragma omp critical(named)
  block(task);
  return 0;
}

static void enter_critical_sections(const void* unused) {
  (void)unused;
  int entries = 0;
#pragma omp parallel
#pragma omp critical
#pragma omp critical(named)
  entries++;
  CHECK_EQ(entries, DEFAULT_CPUS);
}

CASE(a_child_can_enter_critical_sections_that_another_thread_was_in) {
  blocker holder = {0};
  holder.future = start(stay_in_critical_sections, &holder);
  AWAIT(holder.entered);
  in_child(enter_critical_sections, NULL);
  finish_blocker(&holder);
}

enum { EXIT_CODE = 42 };

static void check_exits(void (*scenario)(void)) {
  pid_t child = fork_tied();
  if (child == 0) {
    scenario();
    exit(EXIT_CODE);
  }
  CHECK_EQ(wait_status(child), W_EXITCODE(EXIT_CODE, 0));
}

static void leave_regions_running(void) {
  static atomic_int rounds;
  spawn(keep_opening_regions, &rounds);
  AWAIT(rounds > 1);
}

CASE(exit_with_regions_running) {
  for (int round = 0; round < 5; round++) {
    check_exits(leave_regions_running);
  }
}

static void exit_from_a_member(void) {
#pragma omp parallel
  {
    if (omp_get_thread_num() == 1) {
      exit(EXIT_CODE);
    }
#pragma omp barrier
    FAIL("the barrier opened");
  }
}

CASE(exit_inside_a_region) { check_exits(exit_from_a_member); }

static void* end_inside_a_region(void* leaver) {
#pragma omp parallel num_threads(2)
  {
    // The region's variables end with the first member's stack.
    const bool leaves = omp_get_thread_num() == *(int*)leaver;
#pragma omp barrier
    if (leaves) {
      pthread_exit(NULL);
    }
  }
  FAIL("the region has ended");
}

static void leave_threads_ended_in_regions(void) {
  static int first = 0, second = 1;
  join(spawn(end_inside_a_region, &first));
  spawn(end_inside_a_region, &second);
  linger();
  check_constructs();
}

// Python ends its daemon threads so.
CASE(pthread_exit_inside_a_region) { check_exits(leave_threads_ended_in_regions); }

// A flexible team that has met ends with a barrier, where the rest wait for good, as on stock.
CASE(a_caller_that_ended_inside_a_region_holds_no_core, "cpus=2 TREADLE_OMP_TEAMS=strict") {
  static int first = 0;
  for (int round = 0; round < 3; round++) {
    join(spawn(end_inside_a_region, &first));
  }
  check_a_helper_comes();
  pthread_exit(NULL);
}

static void* keep_a_team_through_a_pause(void* stage) {
  check_whole_team(2);
  *(atomic_int*)stage = 1;
  AWAIT(*(atomic_int*)stage == 2);
  return NULL;
}

CASE(the_process_ends_after_a_pause_that_spared_a_team) {
  static atomic_int stage;
  const pthread_t keeper = spawn(keep_a_team_through_a_pause, &stage);
  AWAIT(stage == 1);
  CHECK_EQ(omp_pause_resource_all(omp_pause_soft), 0);
  stage = 2;
  join(keeper);
  pthread_exit(NULL);
}

static int32_t outlast(void* thread) {
  join(*(pthread_t*)thread);
  return 0;
}

CASE(the_process_ends_after_a_pause_that_spared_a_task) {
  static pthread_t main_thread;
  main_thread = pthread_self();
  treadle_future_free(start(outlast, &main_thread));
  CHECK_EQ(omp_pause_resource_all(omp_pause_soft), 0);
  pthread_exit(NULL);
}

CASE(the_process_ends_after_such_a_pause_and_a_change_of_mask) {
  blocker task = {0};
  start_blocker(&task);
  CHECK_EQ(omp_pause_resource_all(omp_pause_soft), 0);
  finish_blocker(&task);
  AWAIT(other_threads_sleep());
  pretend_cpus(2);
  linger();
  check_loops(NULL);
  pthread_exit(NULL);
}

CASE(the_process_ends_with_the_last_of_its_own_threads) {
  check_constructs();
  check_all_kinds_of_work();
  pthread_exit(NULL);
}

static void* jump_out_of_regions_of_one(void* unused) {
  static _Thread_local jmp_buf prompt;
  for (volatile int round = 0; round < 3; round++) {
    if (!setjmp(prompt)) {
#pragma omp parallel num_threads(1)
      longjmp(prompt, 1);
    }
    check_whole_team(3);
  }
  return unused;
}

// As an interpreter's errors do.
CASE(longjmp_out_of_a_region_of_one) { join(spawn(jump_out_of_regions_of_one, NULL)); }

static void* stay_in_a_region(void* task) {
  in_each_omp_member(2, block, task);
  return NULL;
}

CASE(a_pause_ends_idle_threads_and_waits_for_no_region) {
  blocker other = {0};
  check_whole_team(3);
  CHECK_OK(omp_pause_resource_all(omp_pause_soft));
  AWAIT(other_threads().count == 0);
  pthread_t caller = spawn(stay_in_a_region, &other);
  AWAIT(other.entered);
  check_whole_team(3);
  CHECK_OK(omp_pause_resource_all(omp_pause_hard));
  other.open = true;
  join(caller);
}

static void* open_a_wide_region(void* unused) {
  check_whole_team(5 * DEFAULT_CPUS);
  return unused;
}

CASE(spare_threads_end) {
  CHECK_EQ(omp_get_max_threads(), DEFAULT_CPUS);
  join(spawn(open_a_wide_region, NULL));
  // And the monitor.
  AWAIT(other_threads().count <= DEFAULT_CPUS + 1);
}

// A thread's first allocation reserves an arena of 64 MiB.
CASE(workers_allocate_nothing, STRICT) {
  CHECK_EQ(omp_get_max_threads(), DEFAULT_CPUS);
  long sum = 0;
#pragma omp parallel num_threads(16)
  for (int round = 0; round < 8; round++) {
#pragma omp for schedule(dynamic) reduction(+ : sum)
    for (int i = 0; i < 1000; i++) {
      sum += omp_get_thread_num() > 0 ? own_allocations : 0;
    }
  }
  CHECK(sum == 0 && own_allocations > 0);
}

static void work_at_exit(void) {
  CHECK_OK(atexit(check_constructs));
  check_constructs();
}

CASE(a_region_in_an_exit_handler) { check_exits(work_at_exit); }

static void* call_once(void* unused) {
  omp_set_num_threads(2);
  check_constructs();
  return unused;
}

static void run_callers(int count) {
  for (int i = 0; i < count; i++) {
    join(spawn(call_once, NULL));
  }
}

CASE(short_lived_callers_leave_nothing_behind) {
  enum { CALLERS = 1000 };
  become_a_caller();
  run_callers(50);
  long warm_bytes = heap.live_bytes;
  run_callers(CALLERS);
  // The smallest block has 24 bytes, so even that much per caller would show.
  CHECK_RANGE(heap.live_bytes, 0, warm_bytes + 16 * CALLERS);
  CHECK_RANGE(machine.threads_started, 1, DEFAULT_CPUS);
}

// Their spawner never queues one, and never has to wait.
CASE(tasks_that_events_end_leave_nothing_behind) {
  enum { TASKS = 10000 };
  atomic_int calls = 0;
  long warm_bytes = 0;
  for (int task = -100; task < TASKS; task++) {
    warm_bytes = task <= 0 ? heap.live_bytes : warm_bytes;
    omp_event_handle_t event = 0;
#pragma omp task detach(event) shared(calls)
    count_task(&calls);
    omp_fulfill_event(event);
#pragma omp taskwait
  }
  CHECK_EQ(calls, 100 + TASKS);
  CHECK_RANGE(heap.live_bytes, 0, warm_bytes + 16 * TASKS);
}

static void* capture_something(void* something) { return something; }

static void* set_a_count(void* unused, void* state) {
  (void)unused;
  omp_set_num_threads(3);
  return state;
}

static void do_nothing_with(void* unused, void* state) { (void)unused, (void)state; }

static int32_t expect_nothing(void* unused) {
  (void)unused;
  return 0;
}

CASE(a_hook_that_sets_a_count_leaves_nothing_behind) {
  enum { LOOPS = 500 };
  treadle_hooks hooks = {.size = sizeof hooks,
                         .capture = capture_something,
                         .enter = set_a_count,
                         .leave = do_nothing_with,
                         .release = do_nothing_with};
  uint64_t id = 0;
  CHECK_OK(treadle_add_hooks(&hooks, &id, &id));
  long warm_bytes = 0;
  for (int loop = -10; loop < LOOPS; loop++) {
    warm_bytes = loop <= 0 ? heap.live_bytes : warm_bytes;
    with_a_helper(treadle_parallel_for, expect_nothing, NULL);
  }
  // A helper's state has hundreds of bytes, and the pool may have grown a little.
  CHECK_RANGE(heap.live_bytes, 0, warm_bytes + 100 * LOOPS);
}

static pthread_key_t late_key;

static void call_from_destructor(void* calls) {
  call_once(NULL);
  count_task(calls);
}

static void* call_now_and_at_exit(void* calls) {
  CHECK_OK(pthread_setspecific(late_key, calls));
  return call_once(NULL);
}

CASE(a_caller_may_open_a_region_while_it_ends) {
  // Keys are destroyed in order, so this one's turn comes after the library's.
  call_once(NULL);
  CHECK_OK(pthread_key_create(&late_key, call_from_destructor));
  atomic_int calls = 0;
  for (int i = 0; i < 20; i++) {
    join(spawn(call_now_and_at_exit, &calls));
  }
  CHECK_EQ(calls, 20);
  CHECK_RANGE(machine.threads_started, 1, DEFAULT_CPUS);
}

CASE(alternating_sizes_start_no_new_threads) {
  check_whole_team(8);
  for (int round = 0; round < 200; round++) {
    check_short_region(round % 2 ? 8 : 2);
    omp_set_num_threads(1 + round % 5);
    check_constructs();
  }
  check_threads_are_reused(7);
}

CASE(there_are_no_threads_before_the_first_team) {
  omp_set_num_threads(8);
  CHECK_EQ(omp_get_max_threads(), 8);
  check_short_region(1);
  CHECK_EQ(other_threads().count, 0);
}
