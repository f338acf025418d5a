// Runs of short regions teach the scheduler to start a team narrow. Then the members wait for each
// other in some way, while helpers come late. Every member must still run, once.
#include "../c/support/random.h"
#include "support/regions.h"

enum { ROUNDS = 100, TASKS = 5 };

typedef enum {
  NOTHING,
  BARRIER,
  ALL_MEET,
  ALL_BUT_THE_CALLER_MEET,
  ODD_MEMBERS_MEET,
  LATE_TASKS,
  INNER_LOOP,
  INNER_TEAM,
} behaviour;

static int choose(int low, int high) {
  static atomic_uint threads;
  static _Thread_local generator random;
  if (random.state == 0) {
    random.state = scramble(++threads);
  }
  return random_int(&random, low, high);
}

static void* come_late_sometimes(void* unused, void* state) {
  (void)unused;
  if (choose(0, 63) == 0) {
    usleep(choose(0, 300));
  }
  return state;
}

static void behave(behaviour way, int member, int members, atomic_int* count) {
  if (way == BARRIER) {
    ++*count;
#pragma omp barrier
    CHECK_EQ(*count, members);
  } else if (way == ALL_MEET) {
    meet(count, members);
  } else if (way == ALL_BUT_THE_CALLER_MEET && member > 0) {
    meet(count, members - 1);
  } else if (way == ODD_MEMBERS_MEET && member % 2 == 1) {
    meet(count, members / 2);
  } else if (way == LATE_TASKS && member == members - 1) {
    for (int i = 0; i < TASKS; i++) {
#pragma omp task
      count_task(count);
    }
  } else if (way == INNER_LOOP) {
    check_sum(treadle_parallel_for_dynamic, 3000);
  } else if (way == INNER_TEAM && member == 1) {
    check_short_region(3);
  }
}

// One region serves every behaviour, so that all have one forecast.
static void check_region(int members, int nanoseconds, behaviour way) {
  atomic_int count = 0;
  atomic_int numbers = 0;
#pragma omp parallel num_threads(members)
  {
    const double end = omp_get_wtime() + nanoseconds * 1e-9;
    while (omp_get_wtime() < end) {
    }
    behave(way, omp_get_thread_num(), members, &count);
    numbers += omp_get_thread_num() + 1;
  }
  CHECK_EQ(numbers, members * (members + 1) / 2);
  CHECK(way != LATE_TASKS || count == TASKS);
}

static void* surprise_teams(void* unused) {
  for (int round = 0; round < ROUNDS; round++) {
    const int members = choose(2, round % 2 == 0 ? 7 : 23);
    const int nanoseconds = choose(0, 3) * choose(0, 800);
    for (int lessons = choose(0, 30); lessons > 0; lessons--) {
      check_region(members, nanoseconds, NOTHING);
    }
    check_region(members, nanoseconds, choose(BARRIER, INNER_TEAM));
  }
  return unused;
}

CASE(teams_that_change_their_ways, "cpus=3 OMP_MAX_ACTIVE_LEVELS=2",
     "cpus=8 OMP_MAX_ACTIVE_LEVELS=2") {
  const treadle_hooks hooks = {.size = sizeof hooks, .enter = come_late_sometimes};
  CHECK_OK(treadle_add_hooks(&hooks, NULL, NULL));
  surprise_teams(NULL);
  on_many_threads(2, surprise_teams, NULL);
}
