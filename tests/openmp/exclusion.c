// Locks, critical sections, atomics and reductions.
#include <omp.h>
#include <stdint.h>

#include "../c/support/process.h"
#include "../c/support/sync.h"

enum { MEMBERS = 4, ROUNDS = 5000, TOTAL = MEMBERS * ROUNDS };

CASE(updates_are_not_lost, "", "OMP_WAIT_POLICY=passive") {
  int counts[4] = {0};
  omp_lock_t lock;
  omp_nest_lock_t nest;
  omp_init_lock(&lock);
  omp_init_nest_lock(&nest);
#pragma omp parallel for num_threads(MEMBERS)
  for (int i = 0; i < TOTAL; i++) {
#pragma omp critical
    {
      counts[0]++;
#pragma omp critical(inner)
      counts[1]++;
    }
#pragma omp critical(inner)
    counts[1]++;
    omp_set_lock(&lock);
    counts[2]++;
    omp_unset_lock(&lock);
    omp_set_nest_lock(&nest);
    CHECK_EQ(omp_test_nest_lock(&nest), 2);
    omp_unset_nest_lock(&nest);
    counts[3]++;
    omp_unset_nest_lock(&nest);
  }
  CHECK(counts[0] == TOTAL && counts[1] == 2 * TOTAL && counts[2] == TOTAL && counts[3] == TOTAL);
  CHECK(omp_test_lock(&lock) && !omp_test_lock(&lock));
  omp_destroy_nest_lock(&nest);
}

CASE(a_nest_lock_belongs_to_a_task) {
  omp_nest_lock_t lock;
  omp_init_nest_lock(&lock);
  omp_set_nest_lock(&lock);
#pragma omp parallel num_threads(2)
  CHECK_EQ(omp_test_nest_lock(&lock), 0);
#pragma omp task if (0) shared(lock)
  CHECK_EQ(omp_test_nest_lock(&lock), 0);
  CHECK_EQ(omp_test_nest_lock(&lock), 2);
  omp_unset_nest_lock(&lock);
  omp_unset_nest_lock(&lock);
  omp_destroy_nest_lock(&lock);
}

void GOMP_atomic_start(void);
void GOMP_atomic_end(void);

static void* hold_every_lock(void* stage) {
#pragma omp critical
#pragma omp critical(named)
  {
    GOMP_atomic_start();
    meet(stage, 2);
    meet(stage, 4);
    GOMP_atomic_end();
  }
  return NULL;
}

static void take_every_lock(const void* unused) {
  (void)unused;
  atomic_int stage = 4;
#pragma omp parallel num_threads(2)
  hold_every_lock(&stage);
}

CASE(the_runtimes_locks_are_free_in_a_forked_child) {
  atomic_int stage = 0;
  pthread_t holder = spawn(hold_every_lock, &stage);
  meet(&stage, 2);
  in_child(take_every_lock, NULL);
  meet(&stage, 4);
  join(holder);
}

// What Intel's compilers call.
void __kmpc_atomic_fixed4_add(void*, int, int32_t*, int32_t);
void __kmpc_atomic_float4_add(void*, int, float*, float);
void __kmpc_atomic_float8_max(void*, int, double*, double);
int64_t __kmpc_atomic_fixed8_sub_cpt_rev(void*, int, int64_t*, int64_t, int);
uint8_t __kmpc_atomic_fixed1u_shr_cpt(void*, int, uint8_t*, uint8_t, int);

CASE(atomic_calls) {
  int32_t count = 0;
  float sum = 0;
  double most = -1;
#pragma omp parallel for num_threads(MEMBERS)
  for (int i = 0; i < TOTAL; i++) {
    __kmpc_atomic_fixed4_add(NULL, 0, &count, 1);
    __kmpc_atomic_float4_add(NULL, 0, &sum, 1);
    __kmpc_atomic_float8_max(NULL, 0, &most, i);
  }
  CHECK(count == TOTAL && sum == TOTAL && most == TOTAL - 1);
  int64_t wide = 3;
  CHECK_EQ(__kmpc_atomic_fixed8_sub_cpt_rev(NULL, 0, &wide, 10, 0), 3);
  CHECK_EQ(wide, 7);
  CHECK_EQ(__kmpc_atomic_fixed1u_shr_cpt(NULL, 0, &(uint8_t){0x80}, 3, 1), 0x10);
}

#ifdef __clang__
CASE(a_sum_has_the_same_bits_whoever_comes_last, "KMP_DETERMINISTIC_REDUCTION=1") {
  for (int members = 3; members <= 18; members += members < 6 ? 1 : 12) {
    double first = 0;
    for (int last = 0; last < members; last++) {
      double sum = 0;
#pragma omp parallel num_threads(members) reduction(+ : sum)
      {
        int number = omp_get_thread_num();
        usleep(number == last ? 2000 : 0);
        sum += number == 0 ? 1e16 : number == 2 ? -1e16 : number;
      }
      first = last == 0 ? sum : first;
      CHECK(sum == first);
    }
  }
}
#endif

CASE(reductions_at_each_team_size) {
  for (int members = 1; members <= 9; members++) {
    int sum = 0, twice = 0, bins[3] = {0};
#pragma omp parallel num_threads(members) reduction(+ : bins)
    for (int round = 1; round <= 20; round++) {
#pragma omp for reduction(+ : twice) nowait
      for (int i = 0; i < 10; i++) {
        twice += 2;
      }
#pragma omp for reduction(+ : sum)
      for (int i = 0; i < 30; i++) {
        sum++;
        bins[i % 3]++;
      }
      CHECK_EQ(sum, 30 * round);
#pragma omp barrier
    }
    CHECK(twice == 400 && bins[0] == 200 && bins[2] == 200);
  }
}

#ifdef __clang__
CASE(a_large_team_sums_floats_in_a_fixed_tree) {
  const float v[] = {1e8F, 3, -1e8F, 5, 0.25F, 7e7F, -7e7F};
  for (int round = 0; round < 50; round++) {
    float sum = 0;
#pragma omp parallel num_threads(7) reduction(+ : sum)
    sum += v[omp_get_thread_num()];
    CHECK(sum == (v[0] + v[1] + v[2] + v[3]) + (v[4] + v[5] + v[6]));
  }
}
#endif
