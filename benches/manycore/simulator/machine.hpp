// The simulated machine: its shape, and every cost in the model.
#ifndef TREADLE_BENCHES_MANYCORE_SIMULATOR_MACHINE_HPP
#define TREADLE_BENCHES_MANYCORE_SIMULATOR_MACHINE_HPP

#include <cstdio>
#include <cstdlib>
#include <string>

namespace manycore {

using Time = double;  // Virtual nanoseconds since the start.

constexpr Time kNever = 1e30;
constexpr Time kEpoch = 1e12;  // What the program's clocks show at the start.
constexpr Time kTimeSlice = 3e6;
constexpr Time kDefaultTimerSlack = 50'000;
constexpr double kTicksPerNanosecond = 3;
constexpr int kMaxCores = 256;

namespace cost {
constexpr Time kInstruction = 0.2;
constexpr Time kFence = 6;  // Or a locked instruction, beyond waiting for its line.
constexpr Time kPause = 30;
constexpr Time kReadTicks = 8;
constexpr Time kReadClock = 15;
constexpr Time kServeReader = 8;  // For so long, the line serves no other.
constexpr Time kSystemCall = 200;
constexpr Time kSetAffinity = 1'000;
constexpr Time kContextSwitch = 1'000;
constexpr Time kWakeOne = 2'300;    // For the waker.
constexpr Time kLeaveIdle = 6'000;  // For the one that wakes.
constexpr Time kStartThread = 10'000;
}  // namespace cost

struct Machine {
  int cores, per_cache, per_socket;
  Time in_cache, in_socket, across_sockets;

  // The time that a line takes from one core to another.
  Time transfer(int from, int to) const {
    if (from / per_cache == to / per_cache) return in_cache;
    return from / per_socket == to / per_socket ? in_socket : across_sockets;
  }
};

inline Machine machine;

[[noreturn]] inline void fail(const std::string& reason) {
  std::fprintf(stderr, "simulate: %s\n", reason.c_str());
  std::_Exit(3);
}

}  // namespace manycore

#endif  // TREADLE_BENCHES_MANYCORE_SIMULATOR_MACHINE_HPP
