// Explicit tasks, and the barriers and waits at which they end.
#include <omp.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "../c/support/runner.h"

static int fibonacci(int n) {
  int first, second;
  if (n < 2) {
    return n;
  }
#pragma omp task shared(first) final(n < 6) mergeable
  first = fibonacci(n - 1);
#pragma omp task shared(second) untied if (n % 3) priority(n)
  {
#pragma omp taskyield
    second = fibonacci(n - 2);
  }
#pragma omp taskwait
  return first + second;
}

static void recursion_gives_the_serial_result(int members) {
#pragma omp parallel num_threads(members)
  CHECK_EQ(fibonacci(15), 610);
}

static void spawn_chain(atomic_int* count, int length) {
  if (length > 0) {
#pragma omp task
    {
      ++*count;
      spawn_chain(count, length - 1);
    }
  }
}

static void barriers_and_taskgroups_wait_for_descendants(int members) {
  atomic_int count = 0;
#pragma omp parallel num_threads(members)
  {
    for (int round = 1; round <= 20; round++) {
      spawn_chain(&count, 3);
#pragma omp barrier
      CHECK_EQ(count, round * 3 * members);
#pragma omp barrier
    }
    atomic_int own = 0;
#pragma omp taskgroup
    spawn_chain(&own, 10);
    CHECK_EQ(own, 10);
  }
}

static void a_region_waits_for_a_chain_too_long_for_the_stack(int members) {
  atomic_int count = 0;
#pragma omp parallel num_threads(members)
#pragma omp single nowait
  spawn_chain(&count, members > 4 ? 1000 : 100000);
  CHECK_EQ(count, members > 4 ? 1000 : 100000);
}

static void a_waiter_runs_nothing_that_wants_its_lock(int members) {
  int count = 0;
#pragma omp parallel num_threads(members)
  for (int i = 0; i < 20; i++) {
#pragma omp task
#pragma omp critical
    {
#pragma omp task
      count++;
#pragma omp taskyield
#pragma omp taskwait
    }
  }
  CHECK_EQ(count, 20 * members);
}

static void a_task_has_its_own_data_and_settings(int members) {
#pragma omp parallel num_threads(members)
  {
    struct {
      _Alignas(128) int value;
    } aligned = {7};
    omp_set_num_threads(5);
#pragma omp task firstprivate(aligned)
    {
      volatile uintptr_t address = (uintptr_t)&aligned;
      CHECK_EQ(address % 128, 0);
      CHECK_EQ(aligned.value, 7);
      CHECK_EQ(omp_get_max_threads(), 5);
      CHECK(!omp_in_final());
      omp_set_num_threads(6);
    }
    aligned.value = 8;
    omp_set_num_threads(3);
#pragma omp task final(1)
#pragma omp task
    CHECK(omp_in_final());
#pragma omp taskwait
    CHECK_EQ(omp_get_max_threads(), 3);
  }
}

static void members_that_have_left_come_back_for_tasks(void) {
  // A flexible team's members need not each have a thread to come back on.
  const char* teams = getenv("TREADLE_OMP_TEAMS");
  if (teams && !strcmp(teams, "flexible")) {
    return;
  }
  atomic_int started = 0;
#pragma omp parallel num_threads(3)
  if (omp_get_thread_num() == 1) {
    usleep(5000);
    for (int i = 0; i < 3; i++) {
#pragma omp task
      {
        started++;
        while (atomic_load(&started) < 3) {
          sched_yield();
        }
      }
    }
  }
}

static long peak_kilobytes(void) {
  struct rusage usage;
  CHECK_OK(getrusage(RUSAGE_SELF, &usage));
  return usage.ru_maxrss;
}

CASE(a_flood_of_tasks_takes_bounded_memory, "cpus=0") {
  static char cells[400000];
  long before = peak_kilobytes();
#pragma omp parallel num_threads(2)
#pragma omp single
  for (int i = 1; i < COUNT_OF(cells); i++) {
#pragma omp task depend(in : cells[i - 1]) depend(out : cells[i]) depend(in : before)
    cells[i] = cells[i - 1] ^ 1;
#pragma omp task
    CHECK(i > 0);
  }
  CHECK_EQ(cells[COUNT_OF(cells) - 1], 1);
  CHECK_RANGE(peak_kilobytes() - before, 0, 16 * 1024);
}

CASE(teams_of_every_size, "cpus=0") {
  CHECK_EQ(fibonacci(15), 610);
  members_that_have_left_come_back_for_tasks();
  const int sizes[] = {1, 2, 4, 35};
  for (int i = 0; i < COUNT_OF(sizes); i++) {
    trying("%d members", sizes[i]);
    recursion_gives_the_serial_result(sizes[i]);
    barriers_and_taskgroups_wait_for_descendants(sizes[i]);
    a_region_waits_for_a_chain_too_long_for_the_stack(sizes[i]);
    a_waiter_runs_nothing_that_wants_its_lock(sizes[i]);
    a_task_has_its_own_data_and_settings(sizes[i]);
  }
}
