// What instructions and memory accesses cost the running thread.
#ifndef TREADLE_BENCHES_MANYCORE_SIMULATOR_PROCESSOR_HPP
#define TREADLE_BENCHES_MANYCORE_SIMULATOR_PROCESSOR_HPP

#include <cstring>
#include <iterator>

#include "caches.hpp"
#include "threads.hpp"

namespace manycore {

// To save the host's time, a thread that has paused this often undisturbed naps between pauses,
// until one of its lines is written.
constexpr int kCalmPauses = 8;
constexpr Time kNapPerPause = 10, kLongestNap = 1000;
constexpr int kInstructionsInStep = 4096;

inline void disturb(int core) {
  Thread* thread = cores[core].running;
  if (thread == nullptr) return;
  thread->calm_pauses = 0;
  if (!thread->is_napping) return;
  thread->is_napping = false;
  resume_at(thread, me->clock);
}

inline void pause_once() {
  me->clock += cost::kPause;
  if (++me->calm_pauses > kCalmPauses) {
    me->is_napping = true;
    resume_at(me, me->clock + std::min(kLongestNap, me->calm_pauses * kNapPerPause));
    suspend();
    me->is_napping = false;
  }
  keep_in_step();
}

// Asks for a line unless this core has it already, and returns when it arrives.
inline Time request(uint64_t address, bool to_write) {
  Line& line = line_of(address);
  if (line.was_shared() || (line.is_held() && !line.is_held_by(me->core))) keep_in_step();
  const uint64_t number = address / kLineSize;
  Thread::Request& latest = me->requests[number % std::size(me->requests)];
  if (to_write ? line.is_owned_by(me->core) : line.is_held_by(me->core)) {
    return latest.line == number ? latest.arrival : 0;
  }
  if (line.is_held()) {
    me->misses++;
    me->calm_pauses = 0;
  }
  latest = {number,
            to_write ? line.seize(me->core, me->clock, disturb) : line.fetch(me->core, me->clock)};
  return latest.arrival;
}

// Loads and locked instructions wait for their line. A plain store goes into the store buffer.
inline void on_access(uc_engine*, uc_mem_type type, uint64_t address, int, int64_t, void*) {
  const bool is_locked = me->is_in_locked_instruction;
  if (type == UC_MEM_WRITE) {
    if (is_locked) return;
    const Time arrival = request(address, true);
    me->stores_done = std::max(me->stores_done, arrival);
    return;
  }
  const bool may_be_own_store = !is_locked && line_of(address).is_owned_by(me->core);
  const Time arrival = request(address, is_locked);
  if (arrival <= me->clock || (may_be_own_store && arrival <= me->stores_done)) return;
  me->clock = arrival;
  let_earlier_threads_run();
}

// Decodes a memory operand, from its ModRM byte on.
inline uint64_t operand_address(const uint8_t* code, int rex, uint64_t next_instruction) {
  static constexpr uc_x86_reg kRegisters[] = {
      UC_X86_REG_RAX, UC_X86_REG_RCX, UC_X86_REG_RDX, UC_X86_REG_RBX,
      UC_X86_REG_RSP, UC_X86_REG_RBP, UC_X86_REG_RSI, UC_X86_REG_RDI,
      UC_X86_REG_R8,  UC_X86_REG_R9,  UC_X86_REG_R10, UC_X86_REG_R11,
      UC_X86_REG_R12, UC_X86_REG_R13, UC_X86_REG_R14, UC_X86_REG_R15};
  const auto long_displacement = [&] {
    int32_t value;
    std::memcpy(&value, code, sizeof value);
    return value;
  };
  const int mode = *code >> 6;
  int base = *code++ & 7;
  if (mode == 0 && base == 5) return next_instruction + long_displacement();
  uint64_t address = 0;
  if (base == 4) {  // A SIB byte follows.
    const int index = (*code >> 3 & 7) | (rex & 2) << 2;
    if (index != 4) address = me->get(kRegisters[index]) << (*code >> 6);
    base = *code++ & 7;
    if (mode == 0 && base == 5) return address + long_displacement();
  }
  address += me->get(kRegisters[base | (rex & 1) << 3]);
  if (mode == 1) return address + static_cast<int8_t>(*code);
  return mode == 2 ? address + long_displacement() : address;
}

// Replaces the result of the instruction before, which the emulator took from the host.
inline void correct_ticks() {
  const uint64_t ticks = (kEpoch + me->clock) * kTicksPerNanosecond;
  me->set(UC_X86_REG_RAX, ticks & 0xffff'ffff);
  me->set(UC_X86_REG_RDX, ticks >> 32);
  me->has_read_ticks = false;
}

inline void on_instruction(uc_engine*, uint64_t address, uint32_t size, void*) {
  if (me->has_read_ticks) correct_ticks();
  me->clock += cost::kInstruction;
  me->is_in_locked_instruction = false;
  if (++me->instructions % kInstructionsInStep == 0) keep_in_step();

  const auto* code = at<const uint8_t>(address);
  if (code[0] == 0xf3 && code[1] == 0x90) return pause_once();
  constexpr uint8_t kLock = 0xf0, kOperandSize = 0x66, kThreadLocal = 0x64;
  bool has_lock = false;
  for (; *code == kLock || *code == kOperandSize || *code == kThreadLocal; code++) {
    has_lock |= *code == kLock;
  }
  const int rex = (*code & 0xf0) == 0x40 ? *code++ : 0;
  const bool is_exchange = (code[0] & 0xfe) == 0x86 && code[1] < 0xc0;
  const int extended = code[0] == 0x0f ? code[1] : -1;

  if (has_lock || is_exchange || (extended == 0xae && code[2] == 0xf0)) {  // The last is mfence.
    me->clock = std::max(me->clock, me->stores_done) + cost::kFence;
    me->is_in_locked_instruction = has_lock || is_exchange;
  } else if (extended == 0x31 || (extended == 0x01 && code[2] == 0xf9)) {  // rdtsc, rdtscp
    me->clock += cost::kReadTicks;
    me->has_read_ticks = true;
  } else if (extended == 0x18 || extended == 0x0d) {  // prefetch, prefetchw
    const uint64_t target = operand_address(code + 2, rex, address + size);
    if (target - kArena < kArenaSize) request(target, extended == 0x0d);
  }
}

}  // namespace manycore

#endif  // TREADLE_BENCHES_MANYCORE_SIMULATOR_PROCESSOR_HPP
