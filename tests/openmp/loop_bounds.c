// The conventions for bounds and steps that compilers use with LLVM's loop entry points: each
// iteration runs once, in every type, up to the type's limits, and an empty loop runs nothing.
#include <limits.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdint.h>

#include "../c/support/check.h"

enum { CHUNKED = 33, STATIC = 34, DYNAMIC = 35, GUIDED = 36, RUNTIME = 37, MAX_COUNT = 9 };

static atomic_int visits[MAX_COUNT], lasts;

static void visit(uint64_t first, uint64_t count) {
  CHECK(count == 0 || (first < MAX_COUNT && count <= MAX_COUNT - first));
  for (uint64_t i = 0; i < count; i++) visits[first + i]++;
}

static void check_visits(int count, int times) {
  for (int i = 0; i < MAX_COUNT; i++)
    CHECK_EQ(atomic_exchange(&visits[i], 0), i < count ? times : 0);
  CHECK_EQ(atomic_exchange(&lasts, 0), count ? times : 0);
}

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses,bugprone-narrowing-conversions)
#define CONVENTIONS(name, T, S, U, LEAST, MOST)                                                    \
  void __kmpc_for_static_init_##name(void*, int, int, int*, T*, T*, S*, S, S);                     \
  void __kmpc_dist_for_static_init_##name(void*, int, int, int*, T*, T*, T*, S*, S, S);            \
  void __kmpc_dispatch_init_##name(void*, int, int, T, T, S, S);                                   \
  int __kmpc_dispatch_next_##name(void*, int, int*, T*, T*, S*);                                   \
                                                                                                   \
  /* As LLVM's IR builder: from 0 to count - 1, and a part's length is upper - lower + 1. */       \
  static void by_length_##name(int count) {                                                        \
    for (int way = 0; way < 2; way++) {                                                            \
      T lower = 0, upper = (T)count - 1, limit = 0;                                                \
      S stride = 1;                                                                                \
      int last = 0;                                                                                \
      if (way)                                                                                     \
        __kmpc_dist_for_static_init_##name(0, 0, STATIC, &last, &lower, &upper, &limit, &stride,   \
                                           1, 0);                                                  \
      if (!way) __kmpc_for_static_init_##name(0, 0, STATIC, &last, &lower, &upper, &stride, 1, 0); \
      visit(lower, (U)((U)upper - (U)lower + 1));                                                  \
      lasts += last;                                                                               \
    }                                                                                              \
  }                                                                                                \
                                                                                                   \
  static void by_comparison_##name(int schedule, T first, T final, S step, int count) {            \
    T lower = first, upper = final;                                                                \
    S stride = 1;                                                                                  \
    int last = 0;                                                                                  \
    const bool is_static = schedule <= STATIC;                                                     \
    if (is_static)                                                                                 \
      __kmpc_for_static_init_##name(0, 0, schedule, &last, &lower, &upper, &stride, step, 2);      \
    if (!is_static) __kmpc_dispatch_init_##name(0, 0, schedule, first, final, step, 2);            \
    while (is_static || __kmpc_dispatch_next_##name(0, 0, &last, &lower, &upper, &stride)) {       \
      const S start = (S)((U)lower - (U)first) / step;                                             \
      const S length = (S)((U)upper - (U)lower) / step + 1;                                        \
      const bool is_empty = step > 0 ? lower > upper : lower < upper;                              \
      for (S at = start; !is_empty && at < count; at += is_static ? stride / step : count) {       \
        visit(at, schedule == CHUNKED && length > count - at ? count - at : length);               \
      }                                                                                            \
      if (is_static) break;                                                                        \
    }                                                                                              \
    lasts += last;                                                                                 \
  }                                                                                                \
                                                                                                   \
  static void check_##name(int members, int count) {                                               \
    trying(#name ", %d members, %d iterations", members, count);                                   \
    _Pragma("omp parallel num_threads(members)") by_length_##name(count);                          \
    check_visits(count, 2);                                                                        \
    for (S step = -3; step <= 3; step += 2) {                                                      \
      const U span = (U)(step * (count - 1));                                                      \
      const T near = step > 0 ? LEAST + 3 : MOST - 3,                                              \
              far = step > 0 ? MOST - 3 * !count : LEAST + 3 * !count;                             \
      const T firsts[] = {near, 100, (T)((U)far - span)};                                          \
      for (int which = 0; which < 3 * 5; which++) {                                                \
        const T first = firsts[which % 3], final = (T)((U)first + span);                           \
        trying(#name ", %d members, %d iterations, step %d, case %d", members, count, (int)step,   \
               which);                                                                             \
        _Pragma("omp parallel num_threads(members)")                                               \
            by_comparison_##name(CHUNKED + which / 3, first, final, step, count);                  \
        check_visits(count, 1);                                                                    \
      }                                                                                            \
    }                                                                                              \
  }

CONVENTIONS(4, int32_t, int32_t, uint32_t, INT32_MIN, INT32_MAX)
CONVENTIONS(4u, uint32_t, int32_t, uint32_t, 0, UINT32_MAX)
CONVENTIONS(8, int64_t, int64_t, uint64_t, INT64_MIN, INT64_MAX)
CONVENTIONS(8u, uint64_t, int64_t, uint64_t, 0, UINT64_MAX)
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses,bugprone-narrowing-conversions)

int main(void) {
  for (int members = 1; members <= 3; members += 2) {
    for (int count = 0; count <= MAX_COUNT; count++) {
      check_4(members, count);
      check_4u(members, count);
      check_8(members, count);
      check_8u(members, count);
    }
  }
  return 0;
}
