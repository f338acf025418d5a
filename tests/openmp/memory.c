// Allocators, and threadprivate variables that the runtime keeps.
#include <omp.h>
#include <stdint.h>

#include "../c/support/runner.h"

static omp_allocator_handle_t pool_of(size_t size, omp_uintptr_t fallback, omp_uintptr_t next) {
  omp_alloctrait_t traits[] = {{omp_atk_pool_size, size},
                               {omp_atk_alignment, 256},
                               {omp_atk_fallback, fallback},
                               {omp_atk_fb_data, next}};
  return omp_init_allocator(omp_default_mem_space, next ? 4 : 3, traits);
}

CASE(a_full_pool_falls_back) {
  omp_allocator_handle_t last = pool_of(1000, omp_atv_null_fb, 0);
  omp_allocator_handle_t first = pool_of(1000, omp_atv_allocator_fb, last);
  void* blocks[] = {omp_alloc(600, first), omp_alloc(600, first)};
  CHECK(blocks[0] && blocks[1] && (uintptr_t)blocks[0] % 256 == 0);
  CHECK(!omp_alloc(600, first) && !omp_alloc(600, last));
  omp_free(blocks[1], omp_null_allocator);
  omp_allocator_handle_t lenient = pool_of(1000, omp_atv_default_mem_fb, 0);
  void* rest[] = {blocks[0], omp_alloc(600, last), omp_alloc(2000, lenient)};
  for (int i = 0; i < COUNT_OF(rest); i++) {
    CHECK(rest[i] != NULL);
    omp_free(rest[i], omp_null_allocator);
  }
  omp_destroy_allocator(lenient);
  omp_destroy_allocator(first);
  omp_destroy_allocator(last);
}

CASE(reallocation_keeps_the_contents) {
  omp_allocator_handle_t pool = pool_of(1000, omp_atv_null_fb, 0);
  char* block = omp_calloc(60, 10, pool);
  CHECK_EQ(block[599], 0);
  block[599] = 7;
  block = omp_realloc(block, 900, omp_null_allocator, omp_null_allocator);
  CHECK(block && !omp_realloc(block, 1001, pool, pool) && block[599] == 7);
  omp_free(block, pool);
  omp_destroy_allocator(pool);
}

CASE(bad_requests_fail) {
  omp_alloctrait_t odd = {omp_atk_alignment, 3};
  CHECK(omp_init_allocator(omp_default_mem_space, 1, &odd) == omp_null_allocator);
  CHECK(pool_of(1000, omp_atv_allocator_fb, 0) == omp_null_allocator);
  volatile size_t half = SIZE_MAX / 2;
  CHECK(!omp_alloc(0, omp_default_mem_alloc) && !omp_calloc(half + 2, 2, omp_default_mem_alloc));
}

CASE(the_allocate_clause_uses_its_allocator, "OMP_ALLOCATOR=omp_low_lat_mem_alloc") {
  CHECK_EQ(omp_get_default_allocator(), omp_low_lat_mem_alloc);
  omp_allocator_handle_t pool = pool_of(1000, omp_atv_null_fb, 0);
  int value = 5;
#pragma omp parallel num_threads(3) firstprivate(value) allocate(pool : value)
  {
    volatile uintptr_t address = (uintptr_t)&value;
    CHECK(value == 5 && address % 256 == 0);
  }
  void* whole = omp_alloc(1000, pool);
  CHECK(whole != NULL);
  omp_free(whole, pool);
  omp_destroy_allocator(pool);
}

// What Intel's compilers call, and Clang with -fnoopenmp-use-tls.
void* __kmpc_threadprivate_cached(void*, int, void* original, size_t size, void*** cache);
void __kmpc_threadprivate_register(void*, void* original, void* (*)(void*), void*, void (*)(void*));

static int plain = 7;
static int object;
static atomic_int alive;

static int* own(int* original) {
  static void** cache;
  return __kmpc_threadprivate_cached(NULL, 0, original, sizeof *original, &cache);
}

static void* construct(void* copy) {
  *(int*)copy = 100 + alive++;
  return copy;
}

static void destroy(void* copy) { alive -= *(int*)copy >= 100; }

static void* use_object(void* unused) {
  CHECK(*own(&object) == 100 && alive == 1);
  return unused;
}

CASE(threadprivate_copies, "TREADLE_OMP_TEAMS=strict") {
  CHECK(own(&plain) == &plain);
  plain = 8;
#pragma omp parallel num_threads(3)
  {
    CHECK_EQ(*own(&plain), omp_get_thread_num() == 0 ? 8 : 7);
    *own(&plain) = omp_get_thread_num();
  }
#pragma omp parallel num_threads(3)
  CHECK_EQ(*own(&plain), omp_get_thread_num());

  __kmpc_threadprivate_register(NULL, &object, construct, NULL, destroy);
  join(spawn(use_object, NULL));
  CHECK_EQ(alive, 0);
}

CASE(the_default_allocator_may_have_traits,
     "OMP_ALLOCATOR=omp_large_cap_mem_space:alignment=4096,pool_size=100,fallback=null_fb") {
  void* block = omp_alloc(60, omp_null_allocator);
  CHECK(block && (uintptr_t)block % 4096 == 0 && !omp_alloc(60, omp_null_allocator));
  omp_free(block, omp_null_allocator);
}
