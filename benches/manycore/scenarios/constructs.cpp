// OpenMP's own constructs.

#include "for_range.hpp"

namespace manycore {
namespace {

void barrier() {
  constexpr int kBarriers = 30;
  start_threads();
  report(1, kBarriers, [] {
#pragma omp parallel
    for (int count = 0; count < kBarriers; count++) {
#pragma omp barrier
    }
  });
}

void reduction() {
  start_threads();
  report(10, 1, [] {
    double sum = 0;
#pragma omp parallel reduction(+ : sum)
    sum += 1;
    require(sum == cores, "the reduction counts every core");
  });
}

void dynamic_loop() {
  start_threads();
  report(10, 1, [] {
#pragma omp parallel for schedule(dynamic)
    for (int item = 0; item < 8 * cores; item++) work(1'000);
  });
}

void guided_loop() {
  start_threads();
  report(6, 1, [] {
#pragma omp parallel for schedule(guided)
    for (int item = 0; item < 64 * cores; item++) work(200);
  });
}

void single() {
  constexpr int kSingles = 10;
  start_threads();
  report(2, kSingles, [] {
#pragma omp parallel
    for (int count = 0; count < kSingles; count++) {
#pragma omp single
      work(200);
    }
  });
}

void critical() {
  start_threads();
  report(6, 1, [] {
#pragma omp parallel
    {
#pragma omp critical
      work(50);
    }
  });
}

const Scenarios kScenarios = {
    {"barrier", barrier},    {"reduction", reduction}, {"dynamic", dynamic_loop},
    {"guided", guided_loop}, {"single", single},       {"critical", critical},
};

}  // namespace
}  // namespace manycore

int main(int count, char** words) { return manycore::run(manycore::kScenarios, count, words); }
