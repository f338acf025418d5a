// `for_range(n, body)` on the runtime that the build names, with nothing set.
#ifndef TREADLE_BENCHES_MANYCORE_SCENARIOS_FOR_RANGE_HPP
#define TREADLE_BENCHES_MANYCORE_SCENARIOS_FOR_RANGE_HPP

#include <atomic>

#include "scenario.hpp"

#if defined(USE_TBB)
#include <oneapi/tbb/parallel_for.h>
#elif defined(USE_TREADLE)
#include <treadle.h>
#elif defined(USE_RUST)
extern "C" void USE_RUST(int64_t n, int (*body)(void*, int64_t, int64_t), const void* context);
extern "C" void RUST_TWICE(int (*half)(void*), const void* context);
#else
#include <omp.h>
#endif

namespace manycore {

template <class Body>
void for_range(int64_t n, const Body& body) {
#if defined(USE_TBB)
  using Range = tbb::blocked_range<int64_t>;
  tbb::parallel_for(Range(0, n), [&](const Range& range) { body(range.begin(), range.end()); });
#elif defined(USE_TREADLE) || defined(USE_RUST)
  const auto call = [](void* context, int64_t begin, int64_t end) {
    (*static_cast<const Body*>(context))(begin, end);
    return 0;
  };
#if defined(USE_RUST)
  USE_RUST(n, call, &body);
#else
  require(USE_TREADLE(0, n, 1, call, const_cast<Body*>(&body)) == 0, "a loop");
#endif
#else
#pragma omp parallel
  {
    const int64_t size = omp_get_num_threads(), id = omp_get_thread_num();
    body(n * id / size, n * (id + 1) / size);
  }
#endif
}

// Starts the runtime's threads with a loop that has work for them all, and checks that loop.
inline void start_threads() {
  std::atomic<int64_t> covered = 0;
  for_range(16 * cores, [&](int64_t begin, int64_t end) {
    work(2'000 * (end - begin));
    covered += end - begin;
  });
  require(covered == 16 * cores, "a loop covers its range");
}

}  // namespace manycore

#endif  // TREADLE_BENCHES_MANYCORE_SCENARIOS_FOR_RANGE_HPP
