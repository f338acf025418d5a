// Tasks that fork and wait.

#include <vector>

#include "for_range.hpp"

#if defined(USE_TBB)
#include <oneapi/tbb/task_group.h>
#endif

namespace manycore {
namespace {

// Runs `half` twice: as a task, and on the caller.
template <class Half>
void twice(const Half& half) {
#if defined(USE_TBB)
  tbb::task_group group;
  group.run(half);
  half();
  group.wait();
#elif defined(USE_TREADLE) || defined(USE_RUST)
  const auto call = [](void* context) {
    (*static_cast<const Half*>(context))();
    return 0;
  };
#if defined(USE_RUST)
  RUST_TWICE(call, &half);
#else
  treadle_future* future;
  require(treadle_launch_future(call, const_cast<Half*>(&half), &future) == 0, "a launch");
  half();
  require(treadle_future_wait(future) == 0, "a task");
  treadle_future_free(future);
#endif
#else
#pragma omp task
  half();
  half();
#pragma omp taskwait
#endif
}

void subtree(int depth) {
  if (depth == 0) return work(5'000);
  twice([=] { subtree(depth - 1); });
}

void tree() {
  start_threads();
  report(2, 1, [] {
#if defined(_OPENMP)
#pragma omp parallel
#pragma omp single
#endif
    subtree(11);
  });
}

// One thread starts four tasks for each core, and then waits for them all.
void fan_out() {
  [[maybe_unused]] const int tasks = 4 * cores;
  [[maybe_unused]] constexpr int kNanos = 20'000;
#if defined(USE_TBB)
  tbb::task_group group;
  for (int task = 0; task < tasks; task++) group.run([] { work(kNanos); });
  group.wait();
#elif defined(USE_TREADLE)
  std::vector<treadle_future*> futures(tasks);
  const auto call = [](void*) { return work(kNanos), 0; };
  for (auto& future : futures) {
    require(treadle_launch_future(call, nullptr, &future) == 0, "a launch");
  }
  for (auto* future : futures) {
    require(treadle_future_wait(future) == 0, "a task");
    treadle_future_free(future);
  }
#elif defined(_OPENMP)
#pragma omp parallel
#pragma omp single
  for (int task = 0; task < tasks; task++) {
#pragma omp task
    work(kNanos);
  }
#else
  require(false, "a runtime with such tasks");
#endif
}

void fan() {
  start_threads();
  report(3, 1, fan_out);
}

const Scenarios kScenarios = {{"tree", tree}, {"fan", fan}};

}  // namespace
}  // namespace manycore

int main(int count, char** words) { return manycore::run(manycore::kScenarios, count, words); }
