// Counts the allocations of every thread but the monitor, by standing in front of glibc's allocator
// or by listening to AddressSanitizer's.
#pragma once

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "machine.h"

static struct {
  atomic_long allocations;
  atomic_long live_bytes;
} heap;

static _Thread_local long own_allocations;

static inline void count_on_heap(int allocations, long bytes) {
  own_allocations += allocations;
  if (!is_monitor) {
    heap.allocations += allocations;
    heap.live_bytes += bytes;
  }
}

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define HAS_ASAN
#endif
#endif

#if defined(HAS_ASAN) || defined(__SANITIZE_ADDRESS__)

size_t size_of_block(const void* block) __asm__("__sanitizer_get_allocated_size");
int is_live_block(const void* block) __asm__("__sanitizer_get_ownership");
void on_malloc(const void* block, size_t size) __asm__("__sanitizer_malloc_hook");
void on_free(const void* block) __asm__("__sanitizer_free_hook");

void on_malloc(const void* block, size_t size) {
  (void)block;
  count_on_heap(1, (long)size);
}

void on_free(const void* block) {
  count_on_heap(0, is_live_block(block) ? -(long)size_of_block(block) : 0);
}

static inline void ration_allocations(long count) {
  (void)count;
  skip("AddressSanitizer's allocator cannot be made to fail");
}

#else

static _Thread_local long allocations_left = LONG_MAX;

// After this many more, each of the calling thread's allocations fails.
static inline void ration_allocations(long count) { allocations_left = count; }

void* glibc_malloc(size_t size) __asm__("__libc_malloc");
void* glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void* glibc_realloc(void* block, size_t size) __asm__("__libc_realloc");
void* glibc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");
void glibc_free(void* block) __asm__("__libc_free");

static void* note_allocation(void* block) {
  count_on_heap(1, (long)malloc_usable_size(block));
  return block;
}

#define RATIONED(allocation) (allocations_left-- > 0 ? note_allocation(allocation) : NULL)

void* malloc(size_t size) { return RATIONED(glibc_malloc(size)); }

void* calloc(size_t count, size_t size) { return RATIONED(glibc_calloc(count, size)); }

void* realloc(void* block, size_t size) {
  count_on_heap(0, allocations_left > 0 ? -(long)malloc_usable_size(block) : 0);
  return RATIONED(glibc_realloc(block, size));
}

void* aligned_alloc(size_t alignment, size_t size) {
  return RATIONED(glibc_memalign(alignment, size));
}

int posix_memalign(void** out, size_t alignment, size_t size) {
  *out = aligned_alloc(alignment, size);
  return *out ? 0 : ENOMEM;
}

void free(void* block) {
  count_on_heap(0, -(long)malloc_usable_size(block));
  glibc_free(block);
}

#endif
