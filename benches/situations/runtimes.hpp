// `for_range(n, body)` on the runtime that a USE_* macro names, as that runtime's users write it.
#ifndef TREADLE_BENCHES_SITUATIONS_RUNTIMES_HPP
#define TREADLE_BENCHES_SITUATIONS_RUNTIMES_HPP

#include <algorithm>
#include <cstdint>

#include "../harness.hpp"

#if defined(USE_OPENMP)
#include <omp.h>
#elif defined(USE_TBB)
#include <oneapi/tbb.h>
#elif defined(USE_PTHREADPOOL)
#include <pthreadpool.h>
#elif defined(USE_TASKFLOW)
#include <taskflow/algorithm/for_each.hpp>
#include <taskflow/taskflow.hpp>
#elif defined(USE_RAYON)
extern "C" void rayon_start(size_t threads);
extern "C" void rayon_for_range(int64_t n, int32_t (*body)(void*, int64_t, int64_t), void* context);
#elif defined(USE_TREADLE)
#include <treadle.h>
#elif defined(USE_ONE_TASK)
#include "../fork_and_wait.hpp"
#endif

namespace bench {

template <class Body>
int32_t call_body(void* body, int64_t begin, int64_t end) {
  (*static_cast<Body*>(body))(begin, end);
  return 0;
}

#if defined(USE_OPENMP)

// ATen's use of OpenMP: an even split, and inner loops run serially.
struct Runtime {
  int threads;
  template <class Body>
  void for_range(int64_t n, Body body) {
    if (omp_in_parallel() != 0) return body(0, n);
#pragma omp parallel num_threads(threads)
    {
      const int64_t size = omp_get_num_threads(), id = omp_get_thread_num();
      body(n * id / size, n * (id + 1) / size);
    }
  }
};

#elif defined(USE_TBB)

struct Runtime {
  int threads;
  tbb::global_control limit{tbb::global_control::max_allowed_parallelism, size_t(threads)};
  template <class Body>
  void for_range(int64_t n, Body body) {
    using Range = tbb::blocked_range<int64_t>;
    tbb::parallel_for(Range(0, n), [&](const Range& range) { body(range.begin(), range.end()); });
  }
};

#elif defined(USE_PTHREADPOOL)

// Four tiles a thread, about what XNNPACK makes. The pool cannot nest.
struct Runtime {
  int threads;
  pthreadpool_t pool = pthreadpool_create(threads);
  static inline thread_local bool is_in_tile = false;
  template <class Body>
  void for_range(int64_t n, Body body) {
    if (is_in_tile) return body(0, n);
    const auto tile = [](void* context, size_t begin, size_t count) {
      is_in_tile = true;
      call_body<Body>(context, begin, begin + count);
      is_in_tile = false;
    };
    const int64_t size = std::max<int64_t>(1, n / (4 * threads));
    pthreadpool_parallelize_1d_tile_1d(pool, tile, &body, n, size, 0);
  }
};

#elif defined(USE_TASKFLOW)

struct Runtime {
  int threads;
  tf::Executor executor{size_t(threads)};
  template <class Body>
  void for_range(int64_t n, Body body) {
    tf::Taskflow flow;
    flow.for_each_by_index(tf::IndexRange<int64_t>(0, n, 1),
                           [&](auto range) { body(range.begin(), range.end()); });
    if (executor.this_worker_id() >= 0) return executor.corun(flow);
    executor.run(flow).wait();
  }
};

#elif defined(USE_RAYON)

struct Runtime {
  explicit Runtime(int threads) { rayon_start(threads); }
  template <class Body>
  void for_range(int64_t n, Body body) {
    rayon_for_range(n, call_body<Body>, &body);
  }
};

#elif defined(USE_TREADLE)

struct Runtime {
  explicit Runtime(int threads) { require(treadle_set_num_threads(threads) == 0, "the count"); }
  template <class Body>
  void for_range(int64_t n, Body body) {
    require(USE_TREADLE(0, n, 1, call_body<Body>, &body) == 0, "a loop");
  }
};

#elif defined(USE_ONE_TASK)

// The whole range as a task, which its launcher waits for at once.
struct Runtime {
  int threads;
  template <class Body>
  void for_range(int64_t n, Body body) {
    fork_and_wait([&] { body(0, n); }, [] {});
  }
};

#else

struct Runtime {
  int threads;
  template <class Body>
  void for_range(int64_t n, Body body) {
    body(0, n);
  }
};

#endif

}  // namespace bench

#endif  // TREADLE_BENCHES_SITUATIONS_RUNTIMES_HPP
