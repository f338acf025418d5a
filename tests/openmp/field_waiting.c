// A thread that waits never takes up work that could keep it from going on, and is woken only for
// work that it can do.
#include <sys/resource.h>

#include "support/regions.h"

static int32_t lock_around_a_region(void* lock) {
  pthread_mutex_lock(lock);
  check_constructs();
  pthread_mutex_unlock(lock);
  return 0;
}

CASE(a_lock_is_held_around_an_inner_region, "cpus=2", "cpus=2 OMP_MAX_ACTIVE_LEVELS=2") {
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
#pragma omp parallel num_threads(3)
  {
#pragma omp for schedule(dynamic) nowait
    for (int i = 0; i < 20; i++) {
      lock_around_a_region(&lock);
#pragma omp task
      lock_around_a_region(&lock);
    }
  }
  in_each_chunk(20, lock_around_a_region, &lock);
}

CASE(a_lock_is_held_around_a_wait_for_subtasks, "cpus=1", "cpus=2", "cpus=4") {
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  atomic_int subtasks = 0;
#pragma omp parallel
#pragma omp single
  for (int i = 0; i < 30; i++) {
#pragma omp task
    {
      pthread_mutex_lock(&lock);
      for (int j = 0; j < 3; j++) {
#pragma omp task
        {
          pause_briefly(NULL);
          subtasks++;
        }
      }
#pragma omp taskwait
      pthread_mutex_unlock(&lock);
    }
  }
  CHECK_EQ(subtasks, 90);
}

static int count_leaves(int depth) {
  if (depth == 0) {
    return 1;
  }
  int left = 0;
  int right = 0;
#pragma omp task shared(left)
  left = count_leaves(depth - 1);
#pragma omp task shared(right)
  right = count_leaves(depth - 1);
#pragma omp taskwait
  return left + right;
}

CASE(tasks_wait_for_their_own_subtasks, "cpus=1", "cpus=2") {
#pragma omp parallel
  CHECK_EQ(count_leaves(10), 1024);
}

CASE(a_short_region_never_takes_up_a_long_task, "cpus=2") {
  blocker ahead = {0};
  blocker queued = {0};
  block_the_queue(&ahead);
  queued.future = start(block, &queued);
  for (int round = 0; round < 50; round++) {
    check_constructs();
  }
  CHECK_EQ(queued.entered, 0);
  finish_blocker(&ahead);
  finish_blocker(&queued);
}

enum { WIDE = 64, ITEMS = 500 };

static long sleeps(void) {
  struct rusage usage;
  CHECK_OK(getrusage(RUSAGE_SELF, &usage));
  return usage.ru_nvcsw;
}

CASE(a_task_wakes_few_of_a_wide_team, "OMP_WAIT_POLICY=passive " STRICT) {
  check_whole_team(WIDE);
  atomic_int done = 0;
  long before = sleeps();
#pragma omp parallel num_threads(WIDE)
#pragma omp single
  for (int i = 0; i < ITEMS; i++) {
#pragma omp task
    done++;
    while (done <= i) {
      sched_yield();
    }
  }
  CHECK_RANGE(sleeps() - before, 0, 8 * ITEMS);
}

CASE(a_turn_wakes_few_of_a_wide_team, "OMP_WAIT_POLICY=passive " STRICT) {
  check_whole_team(WIDE);
  int next = 0;
  long before = sleeps();
#pragma omp parallel num_threads(WIDE)
  {
#pragma omp for ordered schedule(static, 1)
    for (int i = 0; i < ITEMS; i++) {
#pragma omp ordered
      CHECK_EQ(next++, i);
    }
#pragma omp for ordered(1) schedule(static, 1)
    for (int i = 0; i < ITEMS; i++) {
#pragma omp ordered depend(sink : i - 1)
      CHECK_EQ(next++, ITEMS + i);
#pragma omp ordered depend(source)
    }
  }
  CHECK_RANGE(sleeps() - before, 0, 2 * 8 * ITEMS);
}

// Spawns tasks that end only once all `members` are in one, `depth` included tasks further down.
static void meet_in_tasks(int depth, int members) {
  if (depth > 0) {
#pragma omp task if (0)
    meet_in_tasks(depth - 1, members);
    return;
  }
  atomic_int arrived = 0;
  linger();
  for (int i = 0; i < members; i++) {
#pragma omp task shared(arrived)
    meet(&arrived, members);
  }
#pragma omp taskwait
}

// Each level goes to another member, so that all but the last sleep in `taskwait`.
static void hand_down(int levels, int depth, int members) {
  if (levels == 0) {
    meet_in_tasks(depth, members);
    return;
  }
  atomic_bool started = false;
#pragma omp task shared(started)
  {
    started = true;
    hand_down(levels - 1, depth, members);
  }
  AWAIT(started);
#pragma omp taskwait
}

CASE(sleepers_wake_for_the_tasks_that_they_may_run, "OMP_WAIT_POLICY=passive", "") {
  for (int levels = 0; levels < 5; levels++) {
    for (int depth = 0; depth <= 100; depth += 100) {
#pragma omp parallel num_threads(5)
      {
        // Until they wait for each other, a flexible team's members may share a thread.
#pragma omp barrier
#pragma omp single
        hand_down(levels, depth, 5);
      }
    }
  }
}
