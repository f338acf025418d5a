// What the scenario programs share. Each runs one scenario, under the simulator or on a real
// machine, and prints one line of JSON.
#ifndef TREADLE_BENCHES_MANYCORE_SCENARIOS_SCENARIO_HPP
#define TREADLE_BENCHES_MANYCORE_SCENARIOS_SCENARIO_HPP

#include <unistd.h>

#include <functional>
#include <map>
#include <string>

#include "../../harness.hpp"
#include "../calls.hpp"

namespace manycore {

using bench::require;

inline int cores;
inline int repeats = 1;  // A real machine needs longer runs.
inline const bool is_simulated = syscall(kWork, 0) == 0;

inline void work(int64_t nanoseconds) {
  if (is_simulated) {
    syscall(kWork, nanoseconds);
  } else {
    bench::compute(nanoseconds);
  }
}

inline double now_us() { return bench::micros(bench::Clock::now().time_since_epoch()); }

// Exits without shutting the runtime down, which would only cost the host time.
[[noreturn]] inline void finish() {
  std::fflush(stdout);
  std::_Exit(0);
}

// Reports the means for one job, after as many rounds to warm up. A round has `jobs` of them.
[[noreturn]] inline void report(int rounds, int jobs, const std::function<void()>& round,
                                int pause_us = 0) {
  rounds *= repeats;
  Counts before{}, after{};
  double time = 0;
  for (int number = -rounds; number < rounds; number++) {
    if (number == 0) {
      time = 0;
      syscall(kReadCounts, &before);
    }
    if (pause_us > 0) usleep(pause_us);
    const double start = now_us();
    round();
    time += now_us() - start;
  }
  syscall(kReadCounts, &after);
  const double total = rounds * jobs;
  std::printf(R"({"time_us": %.3f, "misses": %.3f, "system_calls": %.3f, "caller_calls": %.3f})"
              "\n",
              time / total, (after.misses - before.misses) / total,
              (after.system_calls - before.system_calls) / total,
              (after.own_system_calls - before.own_system_calls) / total);
  finish();
}

using Scenarios = std::map<std::string, void (*)()>;

// A program's `main`.
inline int run(const Scenarios& scenarios, int count, char** words) {
  if (count > 2) cores = std::atoi(words[2]);
  if (count > 3) repeats = std::atoi(words[3]);
  if (cores < 1 || repeats < 1 || scenarios.count(words[1]) == 0) {
    std::fprintf(stderr, "usage: %s SCENARIO CORES [REPEATS]\nScenarios:", words[0]);
    for (const auto& scenario : scenarios) std::fprintf(stderr, " %s", scenario.first.c_str());
    std::fputs("\n", stderr);
    return 2;
  }
  scenarios.at(words[1])();
  return 0;
}

}  // namespace manycore

#endif  // TREADLE_BENCHES_MANYCORE_SCENARIOS_SCENARIO_HPP
