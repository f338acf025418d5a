// What the adapter sees of a copy of OpenBLAS, with jobs that check what they are given.
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "../c/support/check.h"

#ifndef GET_CONFIG
#define GET_CONFIG openblas_get_config
#endif
#ifndef VERSION
#define VERSION "0.3.30"
#endif

enum { MAX_THREADS = 16, PASSES = 2, BUFFER_INTS = 5000 };

typedef struct job {
  void (*routine)(struct job*);
  long position, assigned;
  atomic_int* arrivals;
  int pass, count;
  void* range;
#ifdef PADDING
  void* new_field;
#endif
  atomic_int *first_buffer, *second_buffer;
  struct job* next;
} job;

typedef void (*job_fn)(int, void*, int);
void (*openblas_threads_callback_)(int, job_fn, int, size_t, void*, int);
int blas_num_threads = 4;
atomic_int buffers_allocated;
const char* timeout_seen;
static _Thread_local bool ran_on_own_workers;

const char* GET_CONFIG(void) { return "OpenBLAS " VERSION " NO_AFFINITY MAX_THREADS=16"; }

__attribute__((constructor)) static void read_environment(void) {
  timeout_seen = getenv("OPENBLAS_THREAD_TIMEOUT");
  CHECK(!getenv("OPENBLAS_UNHEARD_OF"));
}

void* blas_memory_alloc(int position) {
  (void)position;
  buffers_allocated++;
  return calloc(BUFFER_INTS, sizeof(atomic_int));
}

static void run_job(int number, void* opaque, int data) {
  (void)data;
  job* own = opaque;
  CHECK_RANGE(number, blas_num_threads - 1, MAX_THREADS - 1);
  if (own->first_buffer && !own->second_buffer) {
    own->second_buffer = own->first_buffer + BUFFER_INTS - 1;
  }
  own->routine(own);
}

int exec_blas(long count, job* jobs) {
  if (openblas_threads_callback_) {
    openblas_threads_callback_(1, run_job, (int)count, sizeof *jobs, jobs, 0);
  } else {
    ran_on_own_workers = true;
  }
  return 0;
}

static void meet_with_own_buffer(job* own) {
  if (own->position > 0) {
    CHECK(own->first_buffer && own->second_buffer == own->first_buffer + BUFFER_INTS - 1);
    CHECK_EQ(atomic_exchange(own->second_buffer, 1), 0);
  }
  ++*own->arrivals;
  while (*own->arrivals < own->pass * own->count) {
    sched_yield();
  }
  if (own->position > 0) {
    *own->second_buffer = 0;
  }
}

// Runs the same jobs twice, as a wide product does. Returns whether the callback ran them.
bool multiply(int count) {
  atomic_int arrivals = 0;
  job jobs[MAX_THREADS] = {0};
  ran_on_own_workers = false;
  for (int pass = 1; pass <= PASSES; pass++) {
    for (int index = 0; index < count; index++) {
      jobs[index].routine = meet_with_own_buffer;
      jobs[index].position = index;
      jobs[index].arrivals = &arrivals;
      jobs[index].pass = pass;
      jobs[index].count = count;
      jobs[index].next = index + 1 < count ? &jobs[index + 1] : NULL;
    }
    exec_blas(count, jobs);
  }
  CHECK_EQ(arrivals, ran_on_own_workers ? 0 : PASSES * count);
  return !ran_on_own_workers;
}
