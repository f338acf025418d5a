// Regions that check their own results, for tests that use the runner.
#pragma once

#include <omp.h>

#include "../../c/support/process.h"
#include "../../c/support/work.h"

// Variants for a case that holds in one mode only. Other cases take the mode from outside.
#define STRICT "TREADLE_OMP_TEAMS=strict"
#define FLEXIBLE "TREADLE_OMP_TEAMS=flexible"

static inline bool teams_are_flexible(void) {
  const char* teams = getenv("TREADLE_OMP_TEAMS");
  return teams && !strcmp(teams, "flexible");
}

// For cases that would start 50 times as many if none were reused. A flexible team gets more
// threads when those that it was sent are slow to come, so only a strict team's count is exact.
static inline void check_threads_are_reused(int count) {
  CHECK_RANGE(machine.threads_started, count, teams_are_flexible() ? 10 * count : count);
}

// A region with no barrier, as most of PyTorch's are.
static inline void check_short_region(int members) {
  atomic_int numbers = 0;
#pragma omp parallel num_threads(members)
  {
    CHECK_EQ(omp_get_num_threads(), members);
    numbers += omp_get_thread_num() + 1;
  }
  CHECK_EQ(numbers, members * (members + 1) / 2);
}

// Runs `run` on each member, all of them at once, and so each on a thread of its own.
static inline void in_each_omp_member(int members, treadle_task_fn run, void* ctx) {
  atomic_int arrived = 0;
#pragma omp parallel num_threads(members)
  {
    CHECK_EQ(omp_get_num_threads(), members);
    meet(&arrived, members);
    CHECK_OK(run(ctx));
  }
}

static inline void check_whole_team(int members) {
  atomic_int calls = 0;
  in_each_omp_member(members, count_task, &calls);
  CHECK_EQ(calls, members);
}

// Goes through each way in which a member waits. Its lock is its own, so a fork cannot strand it.
static inline void check_constructs(void) {
  enum { ITEMS = 200, TASKS = 8 };
  int sum = 0;
  int guarded = 0;
  omp_lock_t lock;
  omp_init_lock(&lock);
#pragma omp parallel
  {
#pragma omp for schedule(dynamic, 7) reduction(+ : sum)
    for (int i = 1; i <= ITEMS; i++) {
      sum += i;
    }
#pragma omp single
    for (int i = 0; i < TASKS; i++) {
#pragma omp task
      {
        omp_set_lock(&lock);
        guarded++;
        omp_unset_lock(&lock);
      }
    }
    CHECK_EQ(guarded, TASKS);
  }
  omp_destroy_lock(&lock);
  CHECK_EQ(sum, ITEMS * (ITEMS + 1) / 2);
}

static inline void* keep_opening_regions(void* rounds) {
  for (;;) {
    check_constructs();
    count_task(rounds);
  }
  return NULL;
}

static inline void on_many_threads(int count, thread_fn run, void* argument) {
  pthread_t threads[count];
  for (int i = 0; i < count; i++) {
    threads[i] = spawn(run, argument);
  }
  for (int i = 0; i < count; i++) {
    join(threads[i]);
  }
}
