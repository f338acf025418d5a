// Places, binding and the affinity format.
#include <omp.h>

#include "../c/support/process.h"
#include "../c/support/work.h"

static _Thread_local int pinned_to = -1;

static int record_pin(const cpu_set_t* mask) {
  pinned_to = -1;
  for (int cpu = 0; CPU_COUNT(mask) == 1 && cpu < CPU_SETSIZE; cpu++) {
    pinned_to = CPU_ISSET(cpu, mask) ? cpu : pinned_to;
  }
  return 0;
}

static int refuse_pin(const cpu_set_t* mask) {
  (void)mask;
  return EPERM;
}

// LLVM's runtime reports the whole mask as one place.
#ifdef __clang__
enum { UNBOUND_PLACES = 1 };
#else
enum { UNBOUND_PLACES = 0 };
#endif

CASE(nothing_is_bound_unasked, "", "OMP_PROC_BIND=false OMP_PLACES=threads") {
#pragma omp parallel proc_bind(spread)
  CHECK(omp_get_place_num() == UNBOUND_PLACES - 1 && omp_get_proc_bind() == omp_proc_bind_false);
  CHECK_EQ(omp_get_num_places(), UNBOUND_PLACES);
  CHECK_EQ(machine.pin_requests, 0);
}

CASE(nested_teams_divide_the_places, "cpus=8 OMP_PROC_BIND=spread,close OMP_PLACES={7}:8:-1",
     "cpus=8 OMP_PROC_BIND=spread,close GOMP_CPU_AFFINITY=7,6,5,4,3,2,1,0,99") {
  machine.on_pin = record_pin;
  CHECK_EQ(omp_get_num_places(), 8);
#pragma omp parallel num_threads(2)
  {
    int first = 4 * omp_get_thread_num();
    int partition[4];
    CHECK_EQ(omp_get_partition_num_places(), 4);
    omp_get_partition_place_nums(partition);
    CHECK(partition[0] == first && pinned_to == 7 - first);
#pragma omp parallel num_threads(3)
    CHECK(omp_get_place_num() == first + omp_get_thread_num() &&
          pinned_to == 7 - omp_get_place_num());
#pragma omp parallel num_threads(2) proc_bind(spread)
    CHECK_EQ(omp_get_place_num(), first + 2 * omp_get_thread_num());
  }
}

CASE(kmp_affinity_deals_the_places_in_turn,
     "cpus=4 OMP_PLACES={0} KMP_AFFINITY=granularity=fine,proclist=[3,1,2],explicit") {
  machine.on_pin = record_pin;
  const int cpus[] = {3, 1, 2, 3, 1};
#pragma omp parallel num_threads(5)
  CHECK_EQ(pinned_to, cpus[omp_get_thread_num()]);
}

CASE(a_refusal_is_harmless, "OMP_PROC_BIND=true") {
  machine.on_pin = refuse_pin;
#pragma omp parallel
  CHECK_EQ(omp_get_place_num(), omp_get_thread_num());
}

static int cpus_of(pid_t thread) {
  cpu_set_t mask;
  CHECK_OK(real_getaffinity(thread, sizeof mask, &mask));
  return CPU_COUNT(&mask);
}

static void check_cpus(const void* count) { CHECK_EQ(cpus_of(0), *(const int*)count); }

static void check_each_member_is_bound(void) {
#pragma omp parallel num_threads(3)
  CHECK_EQ(cpus_of(0), 1);
}

CASE(binding_is_kept_between_regions_but_not_by_a_child, "cpus=0 OMP_PLACES=threads") {
  int all = cpus_of(0);
  check_each_member_is_bound();
  int requests = machine.pin_requests;
  for (int round = 0; round < 100; round++) {
    check_each_member_is_bound();
  }
  CHECK_EQ(machine.pin_requests, requests);
#pragma omp parallel num_threads(3)
#pragma omp single
  in_child(check_cpus, &all);
}

static void* bind_a_team(void* unused) {
  check_each_member_is_bound();
  return unused;
}

static int32_t expect_cpus(void* count) {
  check_cpus(count);
  return 0;
}

CASE(a_worker_is_freed_when_it_works_for_someone_else, "cpus=0 OMP_PLACES=threads") {
  int all = cpus_of(0);
  become_a_caller();
  join(spawn(bind_a_team, NULL));
  in_each_member(3, expect_cpus, &all);
  CHECK_EQ(machine.threads_started, 2);
}

CASE(the_affinity_format, "OMP_AFFINITY_FORMAT=%0.3n|%3N|%.3a|%{nesting_level}%%|%A|%z") {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
    char line[64];
    omp_capture_affinity(line, sizeof line, NULL);
    CHECK_CONTAINS(line, "001|2  |  0|1%|0-3|undefined");
  }
  char cut[4];
  omp_set_affinity_format("abcdef");
  CHECK(omp_get_affinity_format(cut, sizeof cut) == 6 && !strcmp(cut, "abc"));
}
