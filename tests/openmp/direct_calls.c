// Entry points of GCC 17 and of Intel's compilers, called as those compilers call them.
#include <complex.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdint.h>

#include "../c/support/runner.h"

typedef struct {
  int32_t bounds_type, variable_type, comparison, outer;
  int64_t lower, lower_factor, upper, upper_factor, step, count;
} loop;

enum { INT32 = 5, LESS = 3, GREATER = 4 };

#ifndef ON_LIBOMP
__extension__ _Complex int GOMP_loop_static_worksharing(unsigned long long);
__extension__ _Complex int GOMP_distribute_static_worksharing(unsigned long long);
bool GOMP_has_masked_thread_num(int);
bool GOMP_single_start_with_end(void);
void GOMP_barrier_ext(int);
void GOMP_reduction_start(void);
void GOMP_reduction_end(void);

static int seats;

static void note_team(void) {
  __extension__ _Complex int seat = GOMP_distribute_static_worksharing(10);
  CHECK(__real__ seat == 3 && __imag__ seat == seats++);
}

CASE(gcc_17s_forms_of_the_constructs) {
  int sum = 0;
#pragma omp parallel num_threads(3)
  {
    __extension__ _Complex int seat = GOMP_loop_static_worksharing(10);
    CHECK(__real__ seat == 3 && __imag__ seat == omp_get_thread_num());
    int own = GOMP_has_masked_thread_num(2) * 10 * omp_get_thread_num();
    own += GOMP_single_start_with_end();
    GOMP_reduction_start();
    sum += own;
    GOMP_reduction_end();
    GOMP_barrier_ext(2);
    CHECK_EQ(sum, 21);
  }
#pragma omp teams num_teams(3)
  note_team();
}
#endif

// NOLINTBEGIN(bugprone-reserved-identifier)
int __kmpc_global_thread_num(void*);
void __kmpc_push_num_threads_list(void*, int, uint32_t, int*);
void __kmpc_fork_call(void*, int, void (*)(void), ...);
int __kmpc_for_collapsed_init(void*, int, loop*, loop*, int, int*);
uint64_t __kmpc_process_loop_nest_rectang(void*, int, loop*, int);
void __kmpc_calc_original_ivs_rectang(void*, uint64_t, const loop*, int64_t*, int);
int __kmpc_sections_init(void*, int);
int __kmpc_next_section(void*, int, int);
void __kmpc_end_sections(void*, int);
int __kmpc_barrier_master(void*, int);
void __kmpc_end_barrier_master(void*, int);
void __kmpc_atomic_cmplx8_mul(void*, int, double complex*, double complex);
void __kmpc_atomic_cmplx4_sub_cpt_rev(void*, int, float complex*, float complex, float complex*,
                                      int);
long double __kmpc_atomic_float10_add_cpt(void*, int, long double*, long double, int);
bool __kmpc_atomic_bool_2_cas_cpt(void*, int, short*, short, short, short*);
void __kmpc_atomic_4(void*, int, int*, int*, void (*)(int*, const int*, const int*));
#ifdef __x86_64__
int __kmpc_atomic_fixed4_div_cpt_rev_fp(void*, int, int*, __float128, int);
#else
int __kmpc_atomic_fixed4_div_cpt_rev_fp(void*, int, int*, long double, int);
#endif
// NOLINTEND(bugprone-reserved-identifier)

// An ident_t.
static struct {
  int words[4];
  const char* text;
} here = {{0, 2}, ";;;0;0;;"};

static int self(void) { return __kmpc_global_thread_num(&here); }

static atomic_int innermost;

static void open_the_next_level(void) {
  const int level = omp_get_level();
  CHECK_EQ(omp_get_num_threads(), level == 2 ? 3 : 2);
  if (level < 4) __kmpc_fork_call(&here, 0, open_the_next_level);
  innermost += level == 4;
}

CASE(a_list_of_counts_reaches_every_level, "OMP_NUM_THREADS=5 OMP_MAX_ACTIVE_LEVELS=4") {
  __kmpc_push_num_threads_list(&here, self(), 3, (int[]){2, 3, 2});
  __kmpc_fork_call(&here, 0, open_the_next_level);
  CHECK(innermost == 2 * 3 * 2 * 2 && omp_get_max_threads() == 5);
}

CASE(a_rectangular_nest_is_numbered) {
  loop nest[] = {{INT32, INT32, LESS, 0, -3, 0, 4, 0, 2, 0},
                 {INT32, INT32, GREATER, 0, 5, 0, -4, 0, -3, 0}};
  CHECK_EQ(__kmpc_process_loop_nest_rectang(&here, self(), nest, 2), 4 * 3);
  uint64_t number = 0;
  for (int i = -3; i < 4; i += 2) {
    for (int j = 5; j > -4; j -= 3) {
      int64_t values[2];
      __kmpc_calc_original_ivs_rectang(&here, number++, nest, values, 2);
      CHECK((int)values[0] == i && (int)values[1] == j);
    }
  }
}

// for (i = 0; i < 7; i++) for (j = 1; j < i; j++), whose first two rows are empty.
CASE(a_triangular_nest_is_divided) {
  for (int members = 1; members <= 5; members++) {
    atomic_int visits[7][7] = {0}, lasts = 0;
#pragma omp parallel num_threads(members)
    {
      loop nest[] = {{INT32, INT32, LESS, 0, 0, 0, 7, 0, 1, 0},
                     {INT32, INT32, LESS, 0, 1, 0, 0, 1, 1, 0}};
      loop own[2];
      int last = 0;
      if (__kmpc_for_collapsed_init(&here, self(), nest, own, 2, &last)) {
        for (int i = (int)own[0].lower; i <= (int)own[0].upper; i++) {
          const int end = i == (int)own[0].upper ? (int)own[1].upper : i - 1;
          for (int j = i == (int)own[0].lower ? (int)own[1].lower : 1; j <= end; j++)
            visits[i][j]++;
        }
        lasts += last;
      }
    }
    for (int k = 0; k < 7 * 7; k++) CHECK_EQ(visits[k / 7][k % 7], k % 7 >= 1 && k % 7 < k / 7);
    CHECK_EQ(lasts, 1);
  }
}

CASE(sections_and_a_split_barrier) {
  atomic_int sum = 0;
#pragma omp parallel num_threads(3)
  {
    __kmpc_sections_init(&here, self());
    for (int section = 0; (section = __kmpc_next_section(&here, self(), 5)) < 5;)
      sum += 1 << section;
    __kmpc_end_sections(&here, self());
    if (__kmpc_barrier_master(&here, self())) {
      sum += 100;
      __kmpc_end_barrier_master(&here, self());
    }
    CHECK_EQ(sum, 131);
  }
}

static void add(int* sum, const int* left, const int* right) { *sum = *left + *right; }

CASE(atomics_on_wide_types) {
  double complex turned = 1;
  long double total = 0;
  int count = 0;
#pragma omp parallel for num_threads(3)
  for (int i = 0; i < 4001; i++) {
    __kmpc_atomic_cmplx8_mul(&here, self(), &turned, I);
    CHECK(__kmpc_atomic_float10_add_cpt(&here, self(), &total, 0.5L, 1) > 0);
    __kmpc_atomic_4(&here, self(), &count, &(int){2}, add);
  }
  CHECK(turned == I && total == 2000.5L && count == 8002);
  float complex value = 1 + 2 * I, before = 0;
  __kmpc_atomic_cmplx4_sub_cpt_rev(&here, self(), &value, 5, &before, 0);
  CHECK(value == 4 - 2 * I && before == 1 + 2 * I);
  count = 4;
  CHECK_EQ(__kmpc_atomic_fixed4_div_cpt_rev_fp(&here, self(), &count, 30.5, 1), 7);
  short word = 3, seen = 0;
  CHECK(!__kmpc_atomic_bool_2_cas_cpt(&here, self(), &word, 2, 9, &seen) && seen == 3);
  CHECK(__kmpc_atomic_bool_2_cas_cpt(&here, self(), &word, 3, 9, &seen) && word == 9);
}
