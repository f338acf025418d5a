// Who holds each cache line, and what it costs to get it.
#ifndef TREADLE_BENCHES_MANYCORE_SIMULATOR_CACHES_HPP
#define TREADLE_BENCHES_MANYCORE_SIMULATOR_CACHES_HPP

#include <algorithm>
#include <array>
#include <cstdint>

#include "machine.hpp"
#include "memory.hpp"

namespace manycore {

constexpr uint64_t kLineSize = 64;

// All zeros is a line that nobody has touched, which the first core gets for free.
class Line {
 public:
  bool is_held() const { return count_ > 0; }
  bool is_held_by(int core) const { return holders_[core / 64] >> (core % 64) & 1; }
  bool is_owned_by(int core) const { return count_ == 1 && is_held_by(core); }
  bool was_shared() const { return was_shared_; }

  // Copies it from the nearest holder, and returns when it arrives.
  Time fetch(int core, Time now) {
    Time nearest = is_held() ? kNever : 0;
    for_each_holder([&](int other) { nearest = std::min(nearest, machine.transfer(core, other)); });
    const Time start = std::max(now, free_at_);
    if (is_held()) {
      was_shared_ = true;
      free_at_ = start + cost::kServeReader;
    }
    add(core);
    return start + nearest;
  }

  // Takes it from every other holder, and returns when the farthest has let go.
  template <class Invalidate>
  Time seize(int core, Time now, Invalidate invalidate) {
    Time farthest = 0;
    for_each_holder([&](int other) {
      if (other == core) return;
      farthest = std::max(farthest, machine.transfer(core, other));
      was_shared_ = true;
      invalidate(other);
    });
    holders_ = {};
    count_ = 0;
    add(core);
    return free_at_ = std::max(now, free_at_) + farthest;
  }

 private:
  void add(int core) {
    holders_[core / 64] |= uint64_t{1} << (core % 64);
    count_++;
  }

  template <class Visit>
  void for_each_holder(Visit visit) const {
    for (int word = 0; word < kMaxCores / 64; word++) {
      for (uint64_t bits = holders_[word]; bits != 0; bits &= bits - 1) {
        visit(word * 64 + __builtin_ctzll(bits));
      }
    }
  }

  std::array<uint64_t, kMaxCores / 64> holders_;
  Time free_at_;  // Transfers of one line queue behind each other.
  int count_;
  bool was_shared_;
};

inline Line* const lines = static_cast<Line*>(reserve(0, kArenaSize / kLineSize * sizeof(Line)));

inline Line& line_of(uint64_t address) {
  return lines[(address - kArena) % kArenaSize / kLineSize];
}

}  // namespace manycore

#endif  // TREADLE_BENCHES_MANYCORE_SIMULATOR_CACHES_HPP
