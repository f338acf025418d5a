// What the newest GCC and Clang, and their omp.h, ask of a runtime on the host.
#include <omp.h>
#include <stdint.h>

#include "../c/support/check.h"

// Lint reads this file with an older omp.h.
#ifndef __clang_analyzer__
static void check_allocators(void) {
  omp_alloctrait_t traits[] = {
      {omp_atk_alignment, 1024}, {omp_atk_access, omp_atv_all}, {omp_atk_pinned, omp_atv_true}};
  const omp_allocator_handle_t allocator = omp_init_allocator(omp_default_mem_space, 3, traits);
  void* block = omp_alloc(10, allocator);
  CHECK(allocator != omp_null_allocator && block && (uintptr_t)block % 1024 == 0);
  omp_free(block, allocator);
  omp_destroy_allocator(allocator);
}

static void check_thread_limit(void) {
  int members = 0;
  omp_set_default_device(omp_initial_device);
  CHECK_EQ(omp_get_default_device(), omp_initial_device);
#pragma omp target thread_limit(2) map(members)
#pragma omp parallel num_threads(5) reduction(+ : members)
  members++;
  CHECK(members == 2 && omp_get_thread_limit() > 2);
}

#ifdef __clang__
static void check_own_additions(void) {
  int members = 0;
#pragma omp parallel num_threads(strict : 3) reduction(+ : members)
  members++;
  CHECK_EQ(members, 3);
  CHECK_EQ(omp_get_memspace_num_resources(omp_default_mem_space), 1);
  CHECK_EQ(omp_get_device_from_uid(omp_get_uid_from_device(0)), 0);
}
#else
static void check_own_additions(void) {
  const int host = omp_initial_device;
  const size_t one[] = {1}, zero[] = {0}, two[] = {2};
  char source[2] = "-", copy[2] = "-", corner[2] = "-", filled[2] = "-";
  omp_depend_t after[2];
#pragma omp depobj(after[0]) depend(in : source)
#pragma omp depobj(after[1]) depend(in : filled)
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task depend(out : source, filled)
    {
      usleep(20000);
      source[0] = filled[0] = 'a';
    }
    CHECK_OK(omp_target_memcpy_async(copy, source, 1, 0, 0, host, host, 1, after));
    CHECK_OK(omp_target_memcpy_rect_async(corner, source, 1, 1, one, zero, zero, two, two, host,
                                          host, 1, after));
    omp_target_memset_async(filled, 'b', 1, omp_default_device, 2, after);
  }
  CHECK(copy[0] == 'a' && corner[0] == 'a' && filled[0] == 'b');
  CHECK_EQ(omp_get_device_from_uid(omp_get_uid_from_device(0)), omp_initial_device);
  CHECK_EQ(omp_get_device_from_uid("another"), omp_invalid_device);
}
#endif

int main(void) {
  check_allocators();
  check_thread_limit();
  check_own_additions();
  return 0;
}
#endif
