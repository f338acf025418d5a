// A library that was built for future_runtime.c.
int GOMP_made_up(void);
int GOMP_optional(void) __attribute__((weak));
int omp_made_up(int, int, int, int, int, int, int, int, int);

int construct(void) { return GOMP_made_up(); }

int optional(void) { return GOMP_optional ? GOMP_optional() : -1; }

int routine(void) { return omp_made_up(1, 1, 1, 1, 1, 1, 1, 1, 3); }

void routine_in_a_region(void) {
#pragma omp parallel num_threads(2)
  routine();
}
