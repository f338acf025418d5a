// The two system calls that the simulator adds for the scenarios. Linux refuses both.
#ifndef TREADLE_BENCHES_MANYCORE_CALLS_HPP
#define TREADLE_BENCHES_MANYCORE_CALLS_HPP

#include <cstdint>

namespace manycore {

constexpr long kWork = 0x5000;        // Keeps the core busy for so many nanoseconds.
constexpr long kReadCounts = 0x5001;  // Fills in a `Counts`.

// Since the start.
struct Counts {
  uint64_t misses;            // Transfers of a line between any two cores.
  uint64_t system_calls;      // By all threads.
  uint64_t own_system_calls;  // By the one that asks.
};

}  // namespace manycore

#endif  // TREADLE_BENCHES_MANYCORE_CALLS_HPP
