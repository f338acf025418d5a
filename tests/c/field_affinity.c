// No pinning unasked, none outside the allowed CPUs, and none that spreads to other threads.
#include "support/log.h"
#include "support/process.h"
#include "support/work.h"

static int32_t expect_cpus(void* expected) {
  cpu_set_t cpus = real_cpus();
  CHECK(CPU_EQUAL(&cpus, (cpu_set_t*)expected));
  return 0;
}

static void expect_cpus_in_child(const void* expected) {
  check_all_kinds_of_work();
  expect_cpus((void*)expected);
}

CASE(nothing_is_pinned_at_load_or_unasked, "cpus=0", "cpus=0 OMP_PROC_BIND=true") {
  CHECK_EQ(machine.pin_requests, 0);
  cpu_set_t allowed = real_cpus();
  check_all_kinds_of_work();
  in_each_member(4, expect_cpus, &allowed);
  in_child(expect_cpus_in_child, &allowed);
}

CASE(pinning_spares_the_caller_and_its_children, "cpus=0 TREADLE_PIN=1") {
  cpu_set_t allowed = real_cpus();
  check_all_kinds_of_work();
  expect_cpus(&allowed);
  in_child(expect_cpus_in_child, &allowed);
}

static int32_t fork_from_worker(void* allowed) {
  pid_t child = fork_tied();
  if (child == 0) {
    _exit(expect_cpus(allowed));
  }
  return wait_status(child);
}

CASE(a_child_of_a_pinned_worker_gets_every_cpu, "cpus=0 TREADLE_PIN=1") {
  cpu_set_t allowed = real_cpus();
  CHECK_OK(finish_on_worker(start(fork_from_worker, &allowed)));
}

static void* call_from_one_cpu(void* unused) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  CHECK_OK(real_setaffinity(0, sizeof one, &one));
  in_each_member(3, expect_cpus, &one);
  return unused;
}

CASE(each_caller_gets_workers_on_its_own_cpus, "cpus=0") {
  cpu_set_t allowed = real_cpus();
  for (int round = 0; round < 2; round++) {
    join(spawn(call_from_one_cpu, NULL));
    in_each_member(3, expect_cpus, &allowed);
  }
  CHECK_EQ(machine.pin_requests, 0);
}

static atomic_int pinned_to[CPU_SETSIZE];

static int note_pin(const cpu_set_t* mask) {
  CHECK(gettid() != getpid());
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
    if (CPU_ISSET(cpu, mask)) {
      CHECK(CPU_ISSET(cpu, &machine.cpus));
      pinned_to[cpu] += CPU_COUNT(mask) == 1;
    }
  }
  return 0;
}

CASE(pins_are_spread_over_the_allowed_cpus_only, "TREADLE_PIN=1") {
  const int allowed[] = {3, 5, 64, 700};
  CPU_ZERO(&machine.cpus);
  for (int i = 0; i < COUNT_OF(allowed); i++) {
    CPU_SET(allowed[i], &machine.cpus);
  }
  machine.on_pin = note_pin;
  check_team(4);
  int pinned = 0;
  for (int i = 0; i < COUNT_OF(allowed); i++) {
    CHECK_RANGE(pinned_to[allowed[i]], 0, 1);
    pinned += pinned_to[allowed[i]];
  }
  CHECK_EQ(pinned, 3);
  check_team(12);
}

static int refuse_pin(const cpu_set_t* mask) {
  (void)mask;
  return EPERM;
}

CASE(a_refused_pin_is_harmless, "TREADLE_PIN=1") {
  capture_log();
  machine.on_pin = refuse_pin;
  check_all_kinds_of_work();
  check_a_helper_comes();
  CHECK(machine.pin_requests > 0);
  CHECK_RANGE(logged.warnings, 0, 1);
}

static int32_t narrow_the_mask_and_loop(void* calls, int64_t begin, int64_t end) {
  if (begin == 0 && end == 1) {
    pretend_cpus(1);
    linger();
  }
  return treadle_parallel_for_dynamic(0, 1000, 1, count_range, calls);
}

CASE(the_cpus_may_become_fewer_than_an_outer_loops_chunks, "cpus=8") {
  atomic_int calls = 0;
  CHECK_OK(treadle_parallel_for(0, 2, 1, narrow_the_mask_and_loop, &calls));
  CHECK(calls >= 2);
}
