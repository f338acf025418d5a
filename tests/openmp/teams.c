// A team has every member that it asked for, and whose threads they are depends on the mode.
#include <sys/resource.h>

#include "../c/support/graph.h"
#include "../c/support/log.h"
#include "support/regions.h"

CASE(a_team_is_never_shrunk, "cpus=1", "cpus=2 OMP_WAIT_POLICY=passive", "cpus=0") {
  const int sizes[] = {2, 3, 8, 33, 2, 100};
  for (int i = 0; i < COUNT_OF(sizes); i++) {
    check_short_region(sizes[i]);
    check_whole_team(sizes[i]);
  }
}

CASE(busy_workers_shrink_neither_a_team_nor_the_default_count) {
  blocker tasks[DEFAULT_CPUS] = {0};
  for (int i = 0; i < DEFAULT_CPUS; i++) {
    start_blocker(&tasks[i]);
  }
  CHECK_EQ(omp_get_max_threads(), DEFAULT_CPUS);
  check_whole_team(DEFAULT_CPUS);
  for (int i = 0; i < DEFAULT_CPUS; i++) {
    finish_blocker(&tasks[i]);
  }
}

// As in an LU factorisation: the runtime is never told that a member is waiting.
static void* pass_a_turn_around(void* unused) {
  enum { MEMBERS = 5, LAPS = 3 };
  for (int round = 0; round < 10; round++) {
    atomic_int turn = 0;
#pragma omp parallel num_threads(MEMBERS)
    for (int lap = 0; lap < LAPS; lap++) {
      // The caller's turn comes last.
      while (turn != (lap + 1) * MEMBERS - 1 - omp_get_thread_num()) {
        sched_yield();
      }
      turn++;
    }
    CHECK_EQ(turn, MEMBERS * LAPS);
  }
  return unused;
}

CASE(members_spin_on_each_other_without_a_barrier, "cpus=1", "cpus=8") {
  pass_a_turn_around(NULL);
  on_many_threads(3, pass_a_turn_around, NULL);
}

static pthread_key_t blocking_key;
static blocker destructors;

static void block_in_destructor(void* unused) {
  (void)unused;
  block(&destructors);
}

static int32_t set_blocking_key(void* unused) {
  (void)unused;
  return omp_get_thread_num() == 0 ? 0 : pthread_setspecific(blocking_key, &destructors);
}

// As when it wants an interpreter's lock, which the caller holds.
CASE(a_spare_worker_that_is_slow_to_end_holds_up_no_team, FLEXIBLE " cpus=2") {
  check_whole_team(2);
  CHECK_OK(pthread_key_create(&blocking_key, block_in_destructor));
  in_each_omp_member(4, set_blocking_key, NULL);
  AWAIT(destructors.entered);
  for (int i = 0; i < 20; i++) {
    linger();
  }
  pass_a_turn_around(NULL);
  destructors.open = true;
}

// In flexible mode the caller may take one of the two, and the other must still get a thread.
CASE(members_spin_on_each_other_after_the_caller_has_finished, "cpus=1", "cpus=4") {
  for (int round = 0; round < 50; round++) {
    atomic_int arrived = 0;
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() > 0) {
      meet(&arrived, 2);
    }
  }
}

// The first helper to come is held up until another thread has taken its member.
typedef struct {
  atomic_bool is_due;
  atomic_int arrived;
} hold_up;

static void* hold_up_a_helper(void* ctx, void* state) {
  hold_up* hold = ctx;
  if (atomic_exchange(&hold->is_due, false)) {
    AWAIT(hold->arrived >= 3);
  }
  return state;
}

// Short runs have taught the team to start on fewer threads than members, and not to look far.
CASE(a_helper_that_finds_its_member_taken_strands_no_other, FLEXIBLE " cpus=3") {
  static hold_up hold;
  const treadle_hooks hooks = {.size = sizeof hooks, .enter = hold_up_a_helper};
  CHECK_OK(treadle_add_hooks(&hooks, &hold, NULL));
  for (int round = 1; round <= 10000; round++) {
    const bool waits = round % 100 == 0;
    hold.arrived = 0;
    hold.is_due = waits;
#pragma omp parallel num_threads(4)
    {
      hold.arrived++;
      for (const double end = omp_get_wtime() + 1e-6; omp_get_wtime() < end;) {
      }
      if (waits) {
#pragma omp barrier
        CHECK_EQ(hold.arrived, 4);
      }
    }
  }
}

CASE(member_zero_is_the_caller) {
  pid_t caller = gettid();
  for (int round = 0; round < 100; round++) {
#pragma omp parallel
    CHECK(omp_get_thread_num() > 0 || gettid() == caller);
  }
}

CASE(teams_of_two_or_more_are_counted) {
  check_short_region(1);
  CHECK_EQ(treadle_get_teams_started(), 0);
  check_short_region(2);
  check_whole_team(5);
  CHECK_EQ(treadle_get_teams_started(), 2);
}

static int mark;
#pragma omp threadprivate(mark)

enum { MARKING_CALLERS = 4 };

static void* mark_and_come_back(void* arrived) {
  int caller = gettid();
#pragma omp parallel num_threads(3)
  mark = caller * 3 + omp_get_thread_num();
  meet(arrived, MARKING_CALLERS);
  for (int round = 0; round < 30; round++) {
    check_loops(NULL);
    CHECK_OK(finish_on_worker(start(check_loops, NULL)));
#pragma omp parallel num_threads(3)
    CHECK_EQ(mark, caller * 3 + omp_get_thread_num());
  }
  return NULL;
}

static int32_t mark_in_a_task(void* arrived) {
  mark_and_come_back(arrived);
  return 0;
}

static int32_t mark_in_a_node(void* arrived) {
  int node = ++*(atomic_int*)arrived;
  for (int round = 0; round < 30; round++) {
#pragma omp parallel num_threads(3)
    mark = node * 3 + omp_get_thread_num();
    pause_briefly(NULL);
#pragma omp parallel num_threads(3)
    CHECK_EQ(mark, node * 3 + omp_get_thread_num());
  }
  return 0;
}

static void* allow_a_thread_when_one_has_ended(void* unused) {
  // The main thread and its worker.
  AWAIT(other_threads().count == 2);
  machine.threads_allowed++;
  return unused;
}

CASE(threadprivate_persists_for_each_caller, STRICT, STRICT " cpus=1") {
  CHECK_OK(treadle_set_num_interop_threads(4));
  atomic_int arrived = 0;
  treadle_future* task = start(mark_in_a_task, &arrived);
  on_many_threads(MARKING_CALLERS - 1, mark_and_come_back, &arrived);
  CHECK_OK(finish(task));
}

CASE(and_for_each_node_of_a_graph, STRICT) {
  atomic_int arrived = 0;
  treadle_graph* graph = new_graph();
  for (int node = 0; node < MARKING_CALLERS; node++) {
    add(graph, "node", mark_in_a_node, &arrived, NULL);
  }
  CHECK_OK(treadle_graph_run(graph, NULL, IN_PARALLEL));
  treadle_graph_free(graph);
}

static void* mark_with_what_there_is(void* unused) {
  omp_set_dynamic(1);
#pragma omp parallel num_threads(2)
  mark = -omp_get_num_threads();
  CHECK_EQ(mark, -1);
  return unused;
}

CASE(a_caller_that_is_refused_a_thread_does_not_get_anothers, STRICT) {
  machine.threads_allowed = 1;
#pragma omp parallel num_threads(2)
  mark = 7;
  join(spawn(mark_with_what_there_is, NULL));
#pragma omp parallel num_threads(2)
  CHECK_EQ(mark, 7);
}

CASE(the_monitor_gives_its_thread_up_to_a_team, STRICT) {
  machine.counts_monitors = true;
  machine.threads_allowed = 2;
  check_whole_team(2);
  CHECK_EQ(machine.monitors_started, 1);
  pthread_t system = spawn(allow_a_thread_when_one_has_ended, NULL);
  check_whole_team(3);
  join(system);
}

CASE(an_inner_team_leaves_the_outer_teams_threadprivate_alone, STRICT) {
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
  {
    mark = omp_get_thread_num();
    if (mark == 0) {
      // By then, member 1's thread is idle.
      AWAIT(other_threads_sleep());
#pragma omp parallel num_threads(2) copyin(mark)
      CHECK_EQ(mark, 0);
    }
  }
#pragma omp parallel num_threads(2)
  CHECK_EQ(mark, omp_get_thread_num());
}

static void* open_a_team(void* unused) {
  check_whole_team(4);
  return unused;
}

static int32_t open_a_team_in_a_task(void* unused) {
  open_a_team(unused);
  return 0;
}

CASE(threads_return_when_their_caller_ends) {
  become_a_caller();
  for (int i = 0; i < 50; i++) {
    join(spawn(open_a_team, NULL));
  }
  check_threads_are_reused(3);
  for (int i = 0; i < 50; i++) {
    CHECK_OK(finish_on_worker(start(open_a_team_in_a_task, NULL)));
    AWAIT(other_threads_sleep());
  }
  check_threads_are_reused(4);
}

enum { SERVERS = 100 };

// Keeps every server alive until the last has served.
static pthread_barrier_t all_servers;

static void run_servers(thread_fn serve) {
  CHECK_OK(pthread_barrier_init(&all_servers, NULL, SERVERS));
  on_many_threads(SERVERS, serve, NULL);
}

static void* serve_in_turn(void* unused) {
  static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&turn);
  check_whole_team(4);
  pthread_mutex_unlock(&turn);
  pthread_barrier_wait(&all_servers);
  return unused;
}

CASE(callers_that_take_turns_share_one_team, FLEXIBLE) {
  run_servers(serve_in_turn);
  check_threads_are_reused(3);
}

static void* serve_at_once(void* unused) {
  pthread_barrier_wait(&all_servers);
  for (int request = 0; request < 20; request++) {
    check_short_region(8);
  }
  pthread_barrier_wait(&all_servers);
  return unused;
}

// A team each would be 700. The bound leaves room for stalls of the whole machine, each of which
// looks like teams that wait for their members.
CASE(callers_at_once_keep_few_threads, FLEXIBLE " cpus=8") {
  run_servers(serve_at_once);
  CHECK_RANGE(machine.threads_started, 0, 50);
}

CASE(a_refused_thread_aborts_and_names_the_limit) {
  int ends[2];
  CHECK_OK(pipe(ends));
  pid_t child = fork_tied();
  if (child == 0) {
    CHECK_OK(setrlimit(RLIMIT_CORE, &(struct rlimit){0}));
    CHECK_EQ(dup2(ends[1], STDERR_FILENO), STDERR_FILENO);
    machine.threads_allowed = 2;
    check_whole_team(4);
    _exit(0);
  }
  close(ends[1]);
  int status = wait_status(child);
  CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
  char message[4096] = "";
  CHECK(read(ends[0], message, sizeof message - 1) > 0);
  CHECK_CONTAINS(message, "RLIMIT_NPROC");
}

CASE(a_dynamic_team_settles_for_what_there_is, "OMP_DYNAMIC=true cpus=8") {
  capture_log();
  for (int allowed = 0; allowed <= 2; allowed++) {
    machine.threads_allowed = allowed;
    atomic_int arrived = 0;
#pragma omp parallel
    meet(&arrived, omp_get_num_threads());
    CHECK_RANGE(arrived, 1, allowed + 1);
    check_constructs();
  }
}

CASE(a_thread_limit_shrinks_a_team, "OMP_THREAD_LIMIT=3") {
#pragma omp parallel num_threads(8)
  CHECK_EQ(omp_get_num_threads(), 3);
}
