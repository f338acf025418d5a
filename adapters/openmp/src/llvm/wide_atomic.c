// The `atomic` constructs on types that Rust cannot pass: long double, quadruple precision and
// complex numbers. Also those that compare, or take a function. wide_atomic.rs exports them.
#include <stdbool.h>
#include <stdint.h>

#ifdef __x86_64__
typedef __float128 quad;
typedef _Complex float __attribute__((mode(TC))) complex_quad;
#else
typedef long double quad;
typedef _Complex long double complex_quad;
#endif

// The lock that GCC's code takes for the same types.
void GOMP_atomic_start(void);
void GOMP_atomic_end(void);

// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-narrowing-conversions,readability-non-const-parameter)
#define ENTRY(result, name, ...)                                      \
  __attribute__((visibility("hidden"))) result treadle_atomic_##name( \
      __attribute__((unused)) void* location, __attribute__((unused)) int thread, __VA_ARGS__)

// Each of these two sets `old` and `new`, and stores `new` in `*variable`.
#define LOCKED(T, value)       \
  GOMP_atomic_start();         \
  T old = *variable;           \
  T new = *variable = (value); \
  GOMP_atomic_end()
#define LOCK_FREE(T, value)                        \
  T old;                                           \
  T new;                                           \
  __atomic_load(variable, &old, __ATOMIC_SEQ_CST); \
  do {                                             \
    new = (value);                                 \
  } while (                                        \
      !__atomic_compare_exchange(variable, &old, &new, true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))

// A captured value is returned, but a float complex one is written.
#define RETURNED(name, HOW, T, Y, value)            \
  ENTRY(T, name, T* variable, Y y, int wants_new) { \
    HOW(T, value);                                  \
    return wants_new ? new : old;                   \
  }
#define WRITTEN(name, HOW, T, Y, value)                        \
  ENTRY(void, name, T* variable, Y y, T* out, int wants_new) { \
    HOW(T, value);                                             \
    *out = wants_new ? new : old;                              \
  }
#define UPDATE(name, HOW, T, Y, value)  \
  ENTRY(void, name, T* variable, Y y) { \
    HOW(T, value);                      \
    (void)old, (void)new;               \
  }

#define OPERATION(name, end, CAPTURE, HOW, T, Y, value) \
  UPDATE(name##end, HOW, T, Y, value)                   \
  CAPTURE(name##_cpt##end, HOW, T, Y, value)
#define ARITHMETIC(name, end, ...)                       \
  OPERATION(name##_add, end, __VA_ARGS__, old + y)       \
  OPERATION(name##_sub, end, __VA_ARGS__, old - y)       \
  OPERATION(name##_mul, end, __VA_ARGS__, (old)*y)       \
  OPERATION(name##_div, end, __VA_ARGS__, old / y)       \
  OPERATION(name##_sub, _rev##end, __VA_ARGS__, y - old) \
  OPERATION(name##_div, _rev##end, __VA_ARGS__, y / old)

#define WIDE(name, CAPTURE, T)              \
  ARITHMETIC(name, , CAPTURE, LOCKED, T, T) \
  UPDATE(name##_wr, LOCKED, T, T, y)        \
  ENTRY(T, name##_rd, T* variable) {        \
    GOMP_atomic_start();                    \
    T value = *variable;                    \
    GOMP_atomic_end();                      \
    return value;                           \
  }
#define WIDE_RETURNED(name, T)             \
  WIDE(name, RETURNED, T)                  \
  ENTRY(T, name##_swp, T* variable, T y) { \
    LOCKED(T, y);                          \
    (void)new;                             \
    return old;                            \
  }
#define WIDE_REAL(name, T)                                           \
  WIDE_RETURNED(name, T)                                             \
  OPERATION(name##_min, , RETURNED, LOCKED, T, T, y < old ? y : old) \
  OPERATION(name##_max, , RETURNED, LOCKED, T, T, y > old ? y : old)

WIDE_REAL(float10, long double)
WIDE_REAL(float16, quad)
WIDE_RETURNED(cmplx8, _Complex double)
WIDE_RETURNED(cmplx10, _Complex long double)
WIDE_RETURNED(cmplx16, complex_quad)
WIDE(cmplx4, WRITTEN, _Complex float)

ENTRY(void, cmplx4_swp, _Complex float* variable, _Complex float y, _Complex float* out) {
  LOCKED(_Complex float, y);
  (void)new;
  *out = old;
}

UPDATE(cmplx4_add_cmplx8, LOCKED, _Complex float, _Complex double, old + y)
UPDATE(cmplx4_sub_cmplx8, LOCKED, _Complex float, _Complex double, old - y)
UPDATE(cmplx4_mul_cmplx8, LOCKED, _Complex float, _Complex double, (old)*y)
UPDATE(cmplx4_div_cmplx8, LOCKED, _Complex float, _Complex double, old / y)

// Updates that are worked out in quadruple precision.
#define WITH_QUAD(name, HOW, T) ARITHMETIC(name, _fp, RETURNED, HOW, T, quad)
WITH_QUAD(float4, LOCK_FREE, float)
WITH_QUAD(float8, LOCK_FREE, double)
WITH_QUAD(float10, LOCKED, long double)

typedef void (*combine_fn)(void* result, void* left, void* right);

#define COMBINED(combine, value, y) (combine(&new, &(value), y), new)
#define WORD(size, T)                                                               \
  WITH_QUAD(fixed##size, LOCK_FREE, T)                                              \
  WITH_QUAD(fixed##size##u, LOCK_FREE, u##T)                                        \
  ENTRY(void, size, T* variable, void* y, combine_fn combine) {                     \
    LOCK_FREE(T, COMBINED(combine, old, y));                                        \
  }                                                                                 \
  ENTRY(T, val_##size##_cas, T* variable, T expected, T y) {                        \
    return __sync_val_compare_and_swap(variable, expected, y);                      \
  }                                                                                 \
  ENTRY(bool, bool_##size##_cas, T* variable, T expected, T y) {                    \
    return __sync_bool_compare_and_swap(variable, expected, y);                     \
  }                                                                                 \
  ENTRY(T, val_##size##_cas_cpt, T* variable, T expected, T y, T* after) {          \
    T old = __sync_val_compare_and_swap(variable, expected, y);                     \
    *after = old == expected ? y : old;                                             \
    return old;                                                                     \
  }                                                                                 \
  ENTRY(bool, bool_##size##_cas_cpt, T* variable, T expected, T y, T* if_unequal) { \
    T old = __sync_val_compare_and_swap(variable, expected, y);                     \
    if (old != expected) *if_unequal = old;                                         \
    return old == expected;                                                         \
  }
WORD(1, int8_t)
WORD(2, int16_t)
WORD(4, int32_t)
WORD(8, int64_t)

#define BYTES(size)                                                \
  ENTRY(void, size, void* variable, void* y, combine_fn combine) { \
    GOMP_atomic_start();                                           \
    combine(variable, variable, y);                                \
    GOMP_atomic_end();                                             \
  }
BYTES(10)
BYTES(16)
BYTES(20)
BYTES(32)
// NOLINTEND(bugprone-macro-parentheses,bugprone-narrowing-conversions,readability-non-const-parameter)
