// Dependences among tasks, and detached tasks.
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>

#include "../c/support/check.h"

static void readers_see_the_last_writer(void) {
  int value = 0;
  atomic_int reads = 0;
  omp_depend_t writing;
#pragma omp depobj(writing) depend(inout : value)
  for (int round = 0; round < 200; round++) {
#pragma omp task shared(value, reads) depend(depobj : writing) depend(in : value) if (round % 7)
    {
      CHECK_EQ(reads, 3 * round);
      value++;
    }
    for (int i = 0; i < 3; i++) {
#pragma omp task shared(value, reads) depend(in : value)
      {
        CHECK_EQ(value, round + 1);
        reads++;
      }
    }
  }
#pragma omp taskwait depend(in : value)
  CHECK_EQ(value, 200);
#pragma omp taskwait depend(out : value)
  CHECK_EQ(reads, 600);
#pragma omp depobj(writing) destroy
}

static void a_mutex_set_excludes_itself(void) {
  int value = 0;
  for (int i = 0; i < 500; i++) {
#pragma omp task shared(value) depend(mutexinoutset : value)
    value++;
  }
#pragma omp taskwait depend(in : value)
  CHECK_EQ(value, 500);
}

static void sets_and_all_memory_keep_their_order(void) {
#if _OPENMP >= 202011
  atomic_int count = 0;
  int other = 0;
  for (int i = 0; i < 50; i++) {
#pragma omp task shared(count) depend(inoutset : count)
    count++;
  }
#pragma omp task shared(count) depend(in : count)
  CHECK_EQ(count, 50);
#pragma omp task shared(count, other) depend(inout : omp_all_memory)
  other = count++;
#pragma omp taskwait depend(in : other)
  CHECK_EQ(other, 50);
#endif
}

static atomic_int is_fulfilled;

static void* fulfil(void* event) {
  usleep(2000);
  is_fulfilled = 1;
  omp_fulfill_event(*(omp_event_handle_t*)event);
  return NULL;
}

static void another_thread_may_fulfil_an_event(void) {
  omp_event_handle_t event = 0;
  pthread_t thread;
  int seen = 0;
  is_fulfilled = 0;
#pragma omp task detach(event) shared(seen) depend(out : seen)
  seen = -1;
#pragma omp task shared(seen) depend(inout : seen)
  seen = is_fulfilled;
  CHECK_OK(pthread_create(&thread, NULL, fulfil, &event));
#pragma omp taskwait
  CHECK_EQ(seen, 1);
  CHECK_OK(pthread_join(thread, NULL));
}

static void the_spawner_may_fulfil_an_event_after_a_long_chain(void) {
  omp_event_handle_t event = 0;
  int count = 0;
#pragma omp task detach(event) shared(count) depend(out : count)
  count = 1;
  for (int i = 1; i < 50000; i++) {
#pragma omp task shared(count) depend(inout : count)
    CHECK_EQ(count++, i);
  }
  omp_fulfill_event(event);
#pragma omp taskwait
  CHECK_EQ(count, 50000);
}

static void a_task_may_fulfil_its_own_event(void) {
  for (int is_deferred = 0; is_deferred < 2; is_deferred++) {
    omp_event_handle_t event = 0;
#pragma omp task detach(event) if (is_deferred)
    omp_fulfill_event(event);
  }
#pragma omp taskwait
}

// Were each reader to wait for each writer, that would take gigabytes.
static void one_long_set_follows_another(void) {
#if _OPENMP >= 202011
  enum { TASKS = 30000 };
  atomic_int writes = 0;
  atomic_int reads = 0;
  omp_event_handle_t event = 0;
#pragma omp task depend(out : writes) detach(event)
  {}
  for (int i = 0; i < TASKS; i++) {
#pragma omp task shared(writes) depend(inoutset : writes)
    writes++;
  }
  for (int i = 0; i < TASKS; i++) {
#pragma omp task shared(writes, reads) depend(in : writes)
    reads += writes == TASKS;
  }
  omp_fulfill_event(event);
#pragma omp taskwait
  CHECK_EQ(reads, TASKS);
#endif
}

// Were each to look through the others for its child, that would take minutes.
static void a_backlog_of_tasks_that_wait_for_children(void) {
  enum { TASKS = 100000 };
  atomic_int done = 0;
  omp_event_handle_t event = 0;
#pragma omp task depend(out : done) detach(event)
  {}
  for (int i = 0; i < TASKS; i++) {
#pragma omp task shared(done) depend(in : done)
    {
#pragma omp task shared(done)
      done++;
#pragma omp taskyield
#pragma omp taskwait
    }
  }
  omp_fulfill_event(event);
#pragma omp taskwait
  CHECK_EQ(done, TASKS);
}

static void run_all(void) {
  readers_see_the_last_writer();
  a_mutex_set_excludes_itself();
  sets_and_all_memory_keep_their_order();
  one_long_set_follows_another();
  a_backlog_of_tasks_that_wait_for_children();
  another_thread_may_fulfil_an_event();
  the_spawner_may_fulfil_an_event_after_a_long_chain();
  a_task_may_fulfil_its_own_event();
}

int main(void) {
  run_all();
  for (int members = 1; members <= 4; members++) {
    trying("%d members", members);
#pragma omp parallel num_threads(members)
#pragma omp single
    run_all();
  }
}
