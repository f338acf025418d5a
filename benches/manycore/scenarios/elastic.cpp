// Callers that each serve one request after another, in elastic scopes.

#include <dlfcn.h>

#include <thread>
#include <vector>

#include "for_range.hpp"

namespace manycore {
namespace {

constexpr int64_t kNanosPerCore = 50'000;
constexpr int kLoopsPerRequest = 2;
constexpr int kRequestsToSettle = 4;

// OpenMP's builds get Treadle by a preload.
template <class Function>
Function* find(const char* name) {
  void* function = dlsym(RTLD_DEFAULT, name);
  require(function != nullptr, "Treadle is loaded");
  return reinterpret_cast<Function*>(function);
}

struct alignas(128) Caller {
  std::atomic<int> requests{0}, count{0};
  std::atomic<int64_t> loops{0};
  std::atomic<double> last_loop_at{0};
};

[[noreturn]] void serve(Caller& caller) {
  const auto begin = find<void()>("treadle_elastic_begin");
  const auto end = find<int32_t()>("treadle_elastic_end");
  const auto count = find<int32_t()>("treadle_get_num_threads");
  for (;; caller.requests++) {
    begin();
    caller.count = count();
    for (int loop = 0; loop < kLoopsPerRequest; loop++) {
      for_range(16 * cores,
                [](int64_t from, int64_t to) { work(kNanosPerCore * (to - from) / 16); });
      caller.last_loop_at = now_us();
      caller.loops++;
    }
    require(end() == 0, "a scope ends");
  }
}

// Reports the time per loop of them all, which is 50 us if no core ever idles.
template <int kCount>
void callers() {
  static Caller all[kCount];
  for (Caller& caller : all) std::thread(serve, std::ref(caller)).detach();
  for (const Caller& caller : all) {
    while (caller.requests < kRequestsToSettle) usleep(1'000);
  }
  std::vector<std::pair<int64_t, double>> before;
  for (const Caller& caller : all) before.emplace_back(caller.loops, caller.last_loop_at);
  usleep(5'000 * repeats);

  double rate = 0;
  int sum = 0;
  for (int index = 0; index < kCount; index++) {
    const auto [loops, at] = before[index];
    require(all[index].loops > loops, "each caller goes on");
    rate += static_cast<double>(all[index].loops - loops) / (all[index].last_loop_at - at);
    sum += all[index].count;
  }
  std::printf("{\"time_us\": %.3f, \"threads\": %d}\n", 1 / rate, sum);
  finish();
}

const Scenarios kScenarios = {
    {"1", callers<1>}, {"2", callers<2>}, {"3", callers<3>},   {"4", callers<4>},
    {"6", callers<6>}, {"8", callers<8>}, {"11", callers<11>}, {"16", callers<16>},
};

}  // namespace
}  // namespace manycore

int main(int count, char** words) { return manycore::run(manycore::kScenarios, count, words); }
