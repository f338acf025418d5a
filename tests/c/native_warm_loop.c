// A warm loop costs no allocation on any thread. scripts/test-manycore counts its system calls.
#include "support/heap.h"
#include "support/runner.h"
#include "support/work.h"

static int32_t add_tile(void* ctx, const int64_t* begin, const int64_t* end) {
  return add_indices(ctx, begin[0], end[0]);
}

static int32_t add_range(void* ctx, int64_t begin, int64_t end, void* value) {
  (void)ctx;
  return add_indices(value, begin, end);
}

static int32_t add_sums(void* ctx, void* left, const void* right) {
  (void)ctx;
  *(long long*)left += *(const long long*)right;
  return 0;
}

static int32_t wait_until_helped(void* arrived) {
  meet(arrived, treadle_get_num_threads());
  return check_loops(NULL);
}

static void run_helped_loop(void) {
  atomic_int arrived = 0;
  in_each_chunk(treadle_get_num_threads(), wait_until_helped, &arrived);
}

static void run_loops(int rounds) {
  run_helped_loop();
  for (int round = 0; round < rounds; round++) {
    const int64_t items = round % 2 ? 20000 : 10;
    const int64_t tile = 500;
    check_sum(treadle_parallel_for, items);
    check_sum(treadle_parallel_for_dynamic, items);

    atomic_llong tiled = 0;
    CHECK_OK(treadle_parallel_for_tiled(1, &items, &tile, add_tile, &tiled, NULL));
    CHECK_EQ(tiled, items * (items + 1) / 2);

    const long long zero = 0;
    const treadle_reduction sum = {sizeof sum, sizeof zero, &zero, add_range, add_sums};
    long long result = 0;
    CHECK_OK(treadle_parallel_reduce(0, items, 1, &sum, NULL, NULL, &result));
    CHECK_EQ(result, tiled);
    CHECK_OK(treadle_parallel_reduce_reproducible(0, items, tile, &sum, NULL, NULL, &result));
    CHECK_EQ(result, tiled);
  }
  run_helped_loop();
}

static void* capture_context(void* ctx) { return ctx; }

static void check_no_allocation(void) {
  run_loops(10);
  long before = heap.allocations;
  // Proves that the library's allocations are seen at all.
  CHECK(before > 0);
  run_loops(500);
  CHECK_EQ(machine.threads_started, made_up_cpus() - 1);
  CHECK_EQ(heap.allocations - before, 0);
}

CASE(a_warm_loop_does_not_allocate, WAIT_POLICIES, "cpus=2", "cpus=20") { check_no_allocation(); }

CASE(nor_does_it_with_hooks) {
  const treadle_hooks hooks = {.size = sizeof hooks, .capture = capture_context};
  CHECK_OK(treadle_add_hooks(&hooks, NULL, NULL));
  check_no_allocation();
}
