// Parallel loops of several sizes, alone on the machine or sharing it.

#include <thread>

#include "for_range.hpp"

namespace manycore {
namespace {

constexpr double kMicrosPerCore = 50;

void loop(double micros) {
  const int64_t items = 16 * cores;
  for_range(items,
            [=](int64_t begin, int64_t end) { work(micros * 1000 * (end - begin) / items); });
}

void one_caller(int rounds, double micros, int pause_us = 0) {
  start_threads();
  const auto round = [=] { loop(micros); };
  report(rounds, 1, round, pause_us);
}

// The same callback and range, so that each run is unlike the last.
void mixed_sizes() {
  start_threads();
  report(3, 1, [] {
    for (const double micros : {3, 400, 12, 1, 60, 1500, 5, 25, 200, 2, 800, 8}) loop(micros);
  });
}

// Each of the outer loop's `items` runs four loops. The last has `extra` of all the work, on top.
void nested(int items, double extra) {
  start_threads();
  const double micros = kMicrosPerCore * cores / 4;
  report(3, 1, [=] {
    for_range(items, [=](int64_t begin, int64_t end) {
      for (int64_t item = begin; item < end; item++) {
        const double part = (1 - extra) / items + (item == items - 1 ? extra : 0);
        for (int inner = 0; inner < 4; inner++) loop(micros * part);
      }
    });
  });
}

// Each caller has 20 us of its own work between loops. Reports the time per loop of them all.
void callers(int count) {
  static std::atomic<int> loops;
  for (int caller = 0; caller < count; caller++) {
    std::thread([] {
      for (;; loops++) {
        loop(kMicrosPerCore * cores);
        work(20'000);
      }
    }).detach();
  }
  usleep(5'000 * repeats);
  const int before = loops;
  const double start = now_us();
  usleep(10'000 * repeats);
  std::printf("{\"time_us\": %.3f}\n", (now_us() - start) / std::max(1, loops - before));
  finish();
}

void beside_busy_neighbours() {
  for (int neighbour = 0; neighbour < (cores + 7) / 8; neighbour++) {
    std::thread([] {
      for (;;) work(1'000'000);
    }).detach();
  }
  callers(1);
}

const Scenarios kScenarios = {
    {"empty", [] { one_caller(16, 0.2); }},
    {"small", [] { one_caller(16, 20); }},
    {"medium", [] { one_caller(16, 186); }},
    {"large", [] { one_caller(6, kMicrosPerCore * cores); }},
    {"cold", [] { one_caller(3, kMicrosPerCore * cores, 3'000); }},
    {"mixed", mixed_sizes},
    {"nested", [] { nested(4, 0); }},
    {"nested_skewed", [] { nested(cores, 0.5); }},
    {"callers1", [] { callers(1); }},
    {"callers2", [] { callers(2); }},
    {"callers4", [] { callers(4); }},
    {"neighbours", beside_busy_neighbours},
};

}  // namespace
}  // namespace manycore

int main(int count, char** words) { return manycore::run(manycore::kScenarios, count, words); }
