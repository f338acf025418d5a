// Kernels with large frames fit on a worker's stack.
#include <sys/resource.h>

#include "support/runner.h"
#include "support/work.h"

static const size_t MIB = (size_t)1 << 20;

// Touches each page from the top down, so that the guard page cannot be skipped.
static int32_t use_stack(void* ctx) {
  if (gettid() == getpid()) {
    return 0;
  }
  size_t bytes = *(size_t*)ctx;
  volatile char frame[bytes];
  for (size_t offset = bytes; offset > 0; offset -= 1024) {
    frame[offset - 1] = 1;
  }
  CHECK_EQ(frame[1023], 1);
  return 0;
}

static void check_workers_hold(size_t bytes) {
  with_a_helper(treadle_parallel_for, use_stack, &bytes);
  in_each_member(3, use_stack, &bytes);
  CHECK_OK(finish_on_worker(start(use_stack, &bytes)));
}

CASE(the_default_is_8_mib, BOTH_POOL_MODES, "RUST_MIN_STACK=65536") {
  check_workers_hold(8 * MIB - MIB / 8);
}

CASE(the_default_follows_the_limit) {
  struct rlimit limit;
  CHECK_OK(getrlimit(RLIMIT_STACK, &limit));
  limit.rlim_cur = 24 * MIB;
  if (setrlimit(RLIMIT_STACK, &limit)) skip("the hard limit is lower");
  check_workers_hold(24 * MIB - MIB / 8);
}

CASE(a_larger_size_is_honoured, "OMP_STACKSIZE=20M", "KMP_STACKSIZE=20971520",
     "KMP_STACKSIZE=1m OMP_STACKSIZE=20M", "OMP_STACKSIZE=20480",
     "TREADLE_STACK_SIZE=20971521B OMP_STACKSIZE=1M") {
  check_workers_hold(20 * MIB - MIB / 8);
}

CASE(the_smallest_size_is_enough_for_the_library, "TREADLE_STACK_SIZE=128K") {
  check_all_kinds_of_work();
  CHECK_EQ(finish_on_worker(start(chain, &(int){300})), 300);
}

static int32_t chain_with_large_leaves(void* ctx) {
  int below = *(int*)ctx - 1;
  if (below % 100 == 0) {
    CHECK_OK(finish(start(use_stack, &(size_t){MIB})));
  }
  return below < 0 ? 0 : 1 + finish(start(chain_with_large_leaves, &below));
}

CASE(a_task_run_by_a_deep_waiter_still_has_room, "cpus=1") {
  CHECK_EQ(finish_on_worker(start(chain_with_large_leaves, &(int){50000})), 50000);
}
