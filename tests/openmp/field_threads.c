// A member's thread is like one that its caller has started: in affinity, priority, floating-point
// mode, signals and stack.
#include <spawn.h>
#include <sys/resource.h>

#include "../c/support/float_mode.h"
#include "../c/support/syscalls.h"
#include "support/regions.h"

static int32_t expect_cpus(void* expected) {
  cpu_set_t cpus = real_cpus();
  CHECK(CPU_EQUAL(&cpus, (cpu_set_t*)expected));
  return 0;
}

static void expect_cpus_in_child(const void* expected) { expect_cpus((void*)expected); }

CASE(nothing_is_pinned_at_load_or_unasked, "cpus=0", "cpus=0 OMP_PROC_BIND=false") {
  CHECK_EQ(machine.pin_requests, 0);
  cpu_set_t allowed = real_cpus();
  in_each_omp_member(4, expect_cpus, &allowed);
  in_child(expect_cpus_in_child, &allowed);
}

CASE(a_child_of_a_bound_caller_gets_every_cpu, "cpus=0 OMP_PROC_BIND=true",
     "cpus=0 OMP_PLACES=threads OMP_PROC_BIND=spread") {
  cpu_set_t allowed = real_cpus();
  check_whole_team(2);
  in_child(expect_cpus_in_child, &allowed);
}

static void move_to(const cpu_set_t* cpus) {
  CHECK_OK(real_setaffinity(0, sizeof *cpus, cpus));
  // A caller looks at its mask after a pause.
  linger();
}

static int32_t expect_cpus_within(void* allowed) {
  cpu_set_t own = real_cpus(), within;
  CPU_AND(&within, &own, (cpu_set_t*)allowed);
  CHECK(CPU_EQUAL(&within, &own));
  return 0;
}

static cpu_set_t last_of(const cpu_set_t* cpus) {
  cpu_set_t last;
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
    if (CPU_ISSET(cpu, cpus)) {
      CPU_ZERO(&last);
      CPU_SET(cpu, &last);
    }
  }
  return last;
}

CASE(a_narrower_mask_that_is_set_after_the_first_call_wins, "cpus=0", "cpus=0 OMP_PROC_BIND=true") {
  cpu_set_t all = real_cpus(), one = last_of(&all);
  CHECK(treadle_get_num_threads() > 0);
  move_to(&one);
  in_each_omp_member(3, expect_cpus_within, &one);
}

CASE(and_so_does_a_wider_one, "cpus=0") {
  cpu_set_t all = real_cpus(), one = last_of(&all);
  move_to(&one);
  CHECK_EQ(treadle_get_num_threads(), 1);
  move_to(&all);
  in_each_omp_member(3, expect_cpus, &all);
  CHECK_EQ(machine.pin_requests, 0);
}

CASE(nothing_is_asked_that_a_hardened_service_is_killed_for, "cpus=0") {
  const int forbidden[] = {
      SYS_sched_setaffinity, SYS_sched_setscheduler, SYS_sched_setparam, SYS_sched_setattr,
      SYS_setpriority,       SYS_set_mempolicy,      SYS_mbind};
  cpu_set_t all = real_cpus(), one = last_of(&all);
  check_constructs();
  move_to(&one);
  filter_system_calls(forbidden, COUNT_OF(forbidden), SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
  check_whole_team(DEFAULT_CPUS + 1);
  check_all_kinds_of_work();
}

static int32_t expect_niceness(void* expected) {
  CHECK_EQ(getpriority(PRIO_PROCESS, (id_t)gettid()), *(int*)expected);
  return 0;
}

static void* call_nicely(void* niceness) {
  CHECK_OK(setpriority(PRIO_PROCESS, (id_t)gettid(), *(int*)niceness));
  in_each_omp_member(3, expect_niceness, niceness);
  with_a_helper(treadle_parallel_for, expect_niceness, niceness);
  return NULL;
}

CASE(workers_have_their_callers_priority) {
  int own = getpriority(PRIO_PROCESS, 0), lower = own + 1;
  if (own == 19) {
    skip("needs a priority that can be lowered");
  }
  for (int round = 0; round < 2; round++) {
    join(spawn(call_nicely, &lower));
    call_nicely(&own);
  }
}

static int32_t lower_own_priority(void* niceness) {
  if (omp_get_thread_num() > 0) {
    CHECK_OK(setpriority(PRIO_PROCESS, (id_t)gettid(), *(int*)niceness));
  }
  return 0;
}

static int32_t lower_members_priority(void* niceness) {
  in_each_omp_member(3, lower_own_priority, niceness);
  return 0;
}

static bool has_thread_of_niceness(int niceness) {
  thread_list threads = other_threads();
  bool found = false;
  for (int i = 0; i < threads.count; i++) {
    errno = 0;
    found |= getpriority(PRIO_PROCESS, (id_t)threads.ids[i]) == niceness && errno == 0;
  }
  return found;
}

CASE(a_worker_that_a_task_has_altered_leaves_the_pool, STRICT) {
  int own = getpriority(PRIO_PROCESS, 0), lower = own + 1;
  if (own == 19) {
    skip("needs a priority that can be lowered");
  }
  CHECK_OK(finish(start(lower_members_priority, &lower)));
  AWAIT(!has_thread_of_niceness(lower));
  in_each_omp_member(DEFAULT_CPUS, expect_niceness, &own);
}

static int expect_allowed_cpus(const cpu_set_t* mask) {
  cpu_set_t within;
  CPU_AND(&within, mask, &machine.cpus);
  CHECK(CPU_EQUAL(&within, mask));
  return 0;
}

CASE(binding_stays_within_the_allowed_cpus, "OMP_PROC_BIND=close", "OMP_PLACES={0:2},{2:4},{9}") {
  machine.on_pin = expect_allowed_cpus;
  check_whole_team(6);
  CHECK(machine.pin_requests > 0);
}

static int refuse_pin(const cpu_set_t* mask) {
  (void)mask;
  return EPERM;
}

CASE(a_refused_binding_is_harmless, "OMP_PROC_BIND=true") {
  machine.on_pin = refuse_pin;
  check_whole_team(DEFAULT_CPUS);
  check_constructs();
}

CASE(the_floating_point_mode_travels_with_each_region) {
  // The workers are born in the first mode, and must not keep it.
  float_mode modes[] = {
      {FE_UPWARD, true}, standard, {FE_DOWNWARD, false}, {FE_TOWARDZERO, true}, standard};
  for (int i = 0; i < COUNT_OF(modes); i++) {
    set_mode(modes[i]);
    in_each_omp_member(3, expect_mode, &modes[i]);
#pragma omp parallel
#pragma omp master
    for (int task = 0; task < 20; task++) {
#pragma omp task
      {
        pause_briefly(NULL);
        expect_mode(&modes[i]);
      }
    }
  }
}

static int32_t check_signal_mask(void* unused) {
  (void)unused;
  sigset_t blocked;
  CHECK_OK(pthread_sigmask(SIG_SETMASK, NULL, &blocked));
  CHECK_EQ(sigismember(&blocked, SIGUSR1), 1);
  CHECK_EQ(sigismember(&blocked, SIGINT), 0);
  pid_t child = 0;
  char* words[] = {"sleep", "100", NULL};
  CHECK_OK(posix_spawnp(&child, words[0], NULL, NULL, words, environ));
  CHECK_OK(kill(child, SIGTERM));
  CHECK_EQ(wait_status(child), SIGTERM);
  return 0;
}

CASE(members_and_their_children_have_the_callers_signal_mask_and_no_handler) {
  sigset_t own;
  sigemptyset(&own);
  sigaddset(&own, SIGUSR1);
  CHECK_OK(pthread_sigmask(SIG_SETMASK, &own, NULL));
  in_each_omp_member(3, check_signal_mask, NULL);
  check_constructs();
  for (int signal = 1; signal < NSIG; signal++) {
    struct sigaction action = {0};
    // libc refuses to show the few that it keeps for itself.
    if (sigaction(signal, NULL, &action) == 0) {
      CHECK(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
    }
  }
}

// Touches each page from the top down, so that the guard page cannot be skipped.
static int32_t use_stack(void* mebibytes) {
  if (omp_get_thread_num() > 0) {
    size_t bytes = (size_t)(*(int*)mebibytes * 1024 - 128) * 1024;
    volatile char frame[bytes];
    for (size_t offset = bytes; offset > 0; offset -= 1024) {
      frame[offset - 1] = 1;
    }
    CHECK_EQ(frame[1023], 1);
  }
  return 0;
}

CASE(a_members_stack_has_8_mib) { in_each_omp_member(3, use_stack, &(int){8}); }

CASE(a_larger_stack_is_honoured, "OMP_STACKSIZE=20M", "GOMP_STACKSIZE=20480") {
  in_each_omp_member(3, use_stack, &(int){20});
}

static void* open_regions(void* unused) {
  check_constructs();
  return unused;
}

CASE(a_caller_needs_little_stack) {
  pthread_t caller;
  pthread_attr_t attributes;
  size_t size = PTHREAD_STACK_MIN > 32 << 10 ? PTHREAD_STACK_MIN : 32 << 10;
  CHECK_OK(pthread_attr_init(&attributes) || pthread_attr_setstacksize(&attributes, size));
  CHECK_OK(real_pthread_create(&caller, &attributes, open_regions, NULL));
  join(caller);
}
