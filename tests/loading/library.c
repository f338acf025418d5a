// An ordinary user of OpenMP.
#include <omp.h>
#include <pthread.h>

int max_threads(void) { return omp_get_max_threads(); }

int team_size(void) {
  int members = 0;
#pragma omp parallel reduction(+ : members)
  members++;
  return members;
}

// The kind of the default schedule, or 0 if it is static and a loop was not divided so.
int runtime_schedule(void) {
  omp_sched_t kind = omp_sched_auto;
  int chunk = 0;
  int strays = 0;
  omp_get_schedule(&kind, &chunk);
#pragma omp parallel for num_threads(2) schedule(runtime) reduction(+ : strays)
  for (int i = 0; i < 100; i++) strays += i / 50 != omp_get_thread_num();
  return kind == omp_sched_static && strays ? 0 : (int)kind;
}

int worker_stack_mib(void) {
  size_t size = 0;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
    pthread_attr_t attributes;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstacksize(&attributes, &size);
    pthread_attr_destroy(&attributes);
  }
  return (int)(size >> 20);
}
