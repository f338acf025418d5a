// OpenMP under ThreadSanitizer: no report for correct programs, and one for each planted race.
#include <omp.h>

#include "races.h"

// Small and large teams meet and reduce in different ways.
#define TEAMS "OMP_NUM_THREADS=3", "OMP_NUM_THREADS=20", "TREADLE_OMP_TEAMS=flexible"

enum { ROUNDS = 10, ITEMS = 64 };

static int64_t items[ITEMS];
static atomic_int arrived;

static int64_t total(void) {
  int64_t sum = 0;
  for (int i = 0; i < ITEMS; i++) {
    sum += items[i];
  }
  return sum;
}

// Slowly, so that other members get some of the work.
static void raise_item(int index) {
  usleep(50);
  items[index]++;
}

CASE(regions_and_barriers, TEAMS) {
  for (int round = 1; round <= ROUNDS; round++) {
#pragma omp parallel for
    for (int i = 0; i < ITEMS; i++) {
      raise_item(i);
    }
#pragma omp parallel
    {
#pragma omp for schedule(dynamic)
      for (int i = 0; i < ITEMS; i++) {
        raise_item(ITEMS - 1 - i);
      }
      CHECK_EQ(total(), ((3 * round) - 1) * ITEMS);
#pragma omp barrier
#pragma omp for schedule(guided) nowait
      for (int i = 0; i < ITEMS; i++) {
        raise_item(i);
      }
    }
    CHECK_EQ(total(), 3 * round * ITEMS);
  }
}

CASE(nested_regions, "OMP_MAX_ACTIVE_LEVELS=2") {
  for (int round = 1; round <= ROUNDS; round++) {
#pragma omp parallel for num_threads(2)
    for (int half = 0; half < 2; half++) {
#pragma omp parallel for num_threads(2)
      for (int i = half; i < ITEMS; i += 2) {
        raise_item(i);
      }
    }
    CHECK_EQ(total(), round * ITEMS);
  }
}

static int own;
#pragma omp threadprivate(own)

CASE(data_clauses, TEAMS) {
  for (int round = 1; round <= ROUNDS; round++) {
    int64_t sum = 0;
    int64_t sums[2] = {0};
    int last = 0;
    own = round;
#pragma omp parallel copyin(own) reduction(+ : sums[ : 2])
    {
      int given = 0;
#pragma omp single copyprivate(given)
      given = round;
      CHECK_EQ(given, round);
#pragma omp for reduction(+ : sum) lastprivate(last) schedule(dynamic)
      for (int i = 0; i < ITEMS; i++) {
        sum += given;
        last = i;
      }
      CHECK_EQ(sum + last, (round * ITEMS) + ITEMS - 1);
#pragma omp sections
      {
#pragma omp section
        sums[0]++;
#pragma omp section
        sums[1]++;
      }
    }
    CHECK_EQ(sums[0] + sums[1], 2);
  }
}

CASE(exclusion, TEAMS) {
  omp_lock_t lock;
  omp_nest_lock_t nest_lock;
  omp_init_lock(&lock);
  omp_init_nest_lock(&nest_lock);
#pragma omp parallel for
  for (int i = 0; i < ITEMS; i++) {
#pragma omp critical
    raise_item(0);
#pragma omp critical(named)
    raise_item(1);
    if (i % 2) {
      omp_set_lock(&lock);
    } else {
      while (!omp_test_lock(&lock)) {
        usleep(50);
      }
    }
    raise_item(2);
    omp_unset_lock(&lock);
    omp_set_nest_lock(&nest_lock);
    raise_item(3);
    omp_unset_nest_lock(&nest_lock);
  }
  omp_destroy_lock(&lock);
  omp_destroy_nest_lock(&nest_lock);
  CHECK_EQ(total(), 4 * ITEMS);
}

CASE(ordered_loops, TEAMS) {
#pragma omp parallel for ordered schedule(static, 1)
  for (int i = 0; i < ITEMS; i++) {
#pragma omp ordered
    CHECK_EQ(items[0]++, i);
  }
#pragma omp parallel for ordered(1) schedule(static, 1)
  for (int i = 1; i < ITEMS; i++) {
#pragma omp ordered depend(sink : i - 1)
    items[i] = items[i - 1] + 1;
#pragma omp ordered depend(source)
  }
  CHECK_EQ(items[ITEMS - 1], (2 * ITEMS) - 1);
}

static void raise_by_halves(int begin, int end) {
  if (end - begin == 1) {
    raise_item(begin);
    return;
  }
#pragma omp task
  raise_by_halves(begin, (begin + end) / 2);
#pragma omp task
  raise_by_halves((begin + end) / 2, end);
}

CASE(tasks, TEAMS) {
#pragma omp parallel
  {
#pragma omp single
    {
      for (int i = 0; i < ITEMS; i++) {
        items[i]++;
#pragma omp task
        raise_item(i);
      }
#pragma omp taskwait
      CHECK_EQ(total(), 2 * ITEMS);
#pragma omp taskgroup
      raise_by_halves(0, ITEMS);
      CHECK_EQ(total(), 3 * ITEMS);
      int64_t sum = 0;
#pragma omp taskloop grainsize(2) reduction(+ : sum)
      for (int i = 0; i < ITEMS; i++) {
        raise_item(i);
        sum += items[i];
      }
      CHECK_EQ(sum, 4 * ITEMS);
      raise_by_halves(0, ITEMS);
    }
    CHECK_EQ(total(), 5 * ITEMS);
#pragma omp barrier
#pragma omp single nowait
    raise_by_halves(0, ITEMS);
  }
  CHECK_EQ(total(), 6 * ITEMS);
}

CASE(dependences, TEAMS) {
#pragma omp parallel
#pragma omp single
  {
    for (int i = 0; i < 4 * ITEMS; i++) {
      int from = i % 5;
      int to = 5 + (i % 3);
#pragma omp task depend(inout : items[from])
      raise_item(from);
#pragma omp task depend(in : items[from]) depend(mutexinoutset : items[to])
      items[to] += items[from] > 0;
      // Some predecessors have ended by the time that their successors are spawned.
      if (i % 32 == 0) {
        let_others_end();
      }
    }
#pragma omp taskwait depend(in : items[5], items[6], items[7])
    CHECK_EQ(items[5] + items[6] + items[7], 4 * ITEMS);
  }
}

// Member 2's worker comes late, so its body and its tasks run on different threads.
CASE(a_members_scratch_goes_with_its_number, "TREADLE_OMP_TEAMS=flexible") {
#pragma omp parallel num_threads(2)
  gather(&arrived, 2);
  machine.threads_held = true;
#pragma omp parallel num_threads(3)
  if (omp_get_thread_num() > 0) {
    raise_item(omp_get_thread_num());
    signal_to(&arrived);
  } else {
    let_others_end();
    machine.threads_held = false;
    await_signals(&arrived, 4);
    for (int i = 0; i < ITEMS; i++) {
#pragma omp task
      raise_item(omp_get_thread_num());
    }
  }
  CHECK_EQ(total(), 2 + ITEMS);
}

static void* fulfil(void* event) {
  raise_item(0);
  omp_fulfill_event(*(omp_event_handle_t*)event);
  return NULL;
}

CASE(detached_tasks) {
#pragma omp parallel
#pragma omp single
  for (int round = 1; round <= ROUNDS; round++) {
    omp_event_handle_t event;
#pragma omp task detach(event)
    {
      // Now the body ends last, and now the event.
      usleep(round % 2 * 2000);
      items[1]++;
    }
    pthread_t thread = spawn(fulfil, &event);
#pragma omp taskwait
    CHECK_EQ(total(), 2 * round);
    join(thread);
  }
}

RACE(race_between_iterations) {
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 2; i++) {
    write_planted(i);
  }
}

RACE(race_after_nowait) {
#pragma omp parallel num_threads(2)
  {
#pragma omp barrier
    if (omp_get_thread_num() == 1) {
      await_planted();
    }
#pragma omp for schedule(dynamic) nowait
    for (int i = 0; i < ITEMS; i++) {
      items[i]++;
    }
    write_planted(omp_get_thread_num());
#pragma omp barrier
  }
}

RACE(race_under_different_locks) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
#pragma omp critical(one)
    write_planted(0);
  } else {
    await_planted();
#pragma omp critical(another)
    write_planted(1);
  }
}

RACE(race_between_tasks) {
#pragma omp parallel num_threads(3)
#pragma omp single
  for (int i = 0; i < 2; i++) {
#pragma omp task depend(in : items[0])
    {
      gather(&arrived, 2);
      write_planted(i);
    }
  }
}

// The spawner keeps out of the runtime until the child has ended, so others run both tasks.
RACE(race_with_a_grandchild_after_taskwait) {
#pragma omp parallel num_threads(3)
#pragma omp single
  {
#pragma omp task
    {
#pragma omp task
      write_planted(0);
      await_planted();
      signal_to(&arrived);
    }
    await_signals(&arrived, 1);
#pragma omp taskwait
    write_planted(1);
  }
}

// ThreadSanitizer forgets a thread's accesses when it has recorded enough later events.
RACE(race_with_a_member_that_has_long_been_spinning) {
  set_env("TREADLE_WAIT_POLICY", "active");
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task
    write_planted(0);
    await_planted();
    usleep(100 * 1000);
    write_planted(1);
  }
}

// The spawner does not run the first task, and others may have ended each later one as it is
// spawned.
RACE(race_with_a_child_that_was_not_awaited) {
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task
    write_planted(0);
    await_planted();
    for (int i = 1; i <= ITEMS; i++) {
#pragma omp task
      signal_to(&arrived);
      await_signals(&arrived, i);
    }
    write_planted(1);
  }
}
