// Virtual threads on virtual cores. Each thread is a coroutine of the simulator with a clock of its
// own, and the one whose clock is earliest runs.
#ifndef TREADLE_BENCHES_MANYCORE_SIMULATOR_THREADS_HPP
#define TREADLE_BENCHES_MANYCORE_SIMULATOR_THREADS_HPP

#include <unicorn/unicorn.h>

#include <algorithm>
#include <bitset>
#include <deque>
#include <queue>
#include <vector>

#include "machine.hpp"

namespace manycore {

// What a thread passes on to those that it starts.
struct Attributes {
  int process = 0;
  std::bitset<kMaxCores> allowed_cores;
  Time timer_slack = kDefaultTimerSlack;
  uint64_t blocked_signals = 0;
  int nice = 0;
  char name[16] = "program";
};

struct Thread {
  int id = 0;
  Time clock = 0;
  Attributes attributes;
  void* host_stack = nullptr;
  uint64_t appointment = 0;  // The number of the one that counts.

  // For the processor.
  uc_engine* cpu = nullptr;
  uint64_t instructions = 0, misses = 0;
  Time stores_done = 0;  // When its store buffer will be empty.
  int calm_pauses = 0;
  bool is_napping = false, is_in_locked_instruction = false, has_read_ticks = false;
  struct Request {
    uint64_t line;
    Time arrival;
  } requests[16] = {};  // Lines that may still be on their way.

  // For the kernel.
  int core = 0;  // The last one, while it has none.
  bool is_on_core = false, has_ended = false;
  Time on_core_since = 0, earlier_cpu_time = 0;
  uint64_t system_calls = 0, preemptions = 0, sleeps = 0;
  uint64_t futex = 0;
  uint32_t futex_bits = 0;
  bool was_woken = false;
  uint64_t word_to_clear_at_exit = 0;

  Time cpu_time(Time now) const {
    return earlier_cpu_time + (is_on_core ? std::max(0., now - on_core_since) : 0);
  }

  uint64_t get(uc_x86_reg name) const {
    uint64_t value = 0;
    uc_reg_read(cpu, name, &value);
    return value;
  }

  void set(uc_x86_reg name, uint64_t value) { uc_reg_write(cpu, name, &value); }
};

struct Core {
  Thread* running = nullptr;
  std::deque<Thread*> waiting;

  size_t load() const { return (running != nullptr) + waiting.size(); }
};

struct Appointment {
  Time at;
  Thread* thread;
  uint64_t number;

  bool is_outdated() const { return number != thread->appointment; }
  bool operator>(const Appointment& other) const {
    return at != other.at ? at > other.at : thread->id > other.thread->id;
  }
};

inline std::vector<Thread*> threads;
inline Core cores[kMaxCores];
inline std::priority_queue<Appointment, std::vector<Appointment>, std::greater<>> agenda;
inline Thread* me;

// `swapcontext` would make a system call at each of many millions of switches.
extern "C" void switch_stacks(void** from, void* to);
asm(R"(.text
switch_stacks:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi); mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret)");

// A stack on which `switch_stacks` pops six registers, then returns into `start`.
inline void* new_host_stack(void (*start)()) {
  constexpr size_t kWords = 1 << 17;
  void** bottom = new void*[kWords];
  void** top = bottom + kWords;
  top[-2] = reinterpret_cast<void*>(start);
  return top - 8;
}

// Replaces any appointment that the thread has.
inline void resume_at(Thread* thread, Time at) { agenda.push({at, thread, ++thread->appointment}); }

// Runs the others until this thread's next appointment.
inline void suspend() {
  while (!agenda.empty() && agenda.top().is_outdated()) agenda.pop();
  if (agenda.empty()) fail("every thread is blocked");
  const Appointment next = agenda.top();
  agenda.pop();
  Thread* from = me;
  me = next.thread;
  me->appointment++;
  me->clock = std::max(me->clock, next.at);
  if (me != from) switch_stacks(&from->host_stack, me->host_stack);
}

inline void let_earlier_threads_run() {
  if (agenda.empty() || agenda.top().at >= me->clock) return;
  resume_at(me, me->clock);
  suspend();
}

inline void give_core(Thread* thread, int core, Time at) {
  cores[core].running = thread;
  thread->core = core;
  thread->is_on_core = true;
  thread->on_core_since = at;
  resume_at(thread, at);
}

// The core goes to the next in its queue, or else to a thread that waits elsewhere.
inline void leave_core() {
  me->earlier_cpu_time = me->cpu_time(me->clock);
  me->is_on_core = false;
  cores[me->core].running = nullptr;
  const auto may_run_here = [](Thread* other) { return other->attributes.allowed_cores[me->core]; };
  for (int step = 0; step < machine.cores; step++) {
    auto& queue = cores[(me->core + step) % machine.cores].waiting;
    const auto next = std::find_if(queue.begin(), queue.end(), may_run_here);
    if (next == queue.end()) continue;
    give_core(*next, me->core, me->clock + cost::kContextSwitch);
    queue.erase(next);
    return;
  }
}

// Takes its last core if that is idle, else the next idle one, else joins the shortest queue.
inline void find_core() {
  while (!me->is_on_core) {  // A new mask takes it out of its queue.
    int best = -1;
    for (int step = 0; step < machine.cores; step++) {
      const int core = (me->core + step) % machine.cores;
      if (!me->attributes.allowed_cores[core]) continue;
      if (best < 0 || cores[core].load() < cores[best].load()) best = core;
    }
    if (cores[best].running != nullptr) {
      cores[best].waiting.push_back(me);
    } else {
      give_core(me, best, me->clock + cost::kLeaveIdle);
    }
    suspend();
  }
}

inline void sleep_until(Time deadline) {
  me->sleeps++;
  leave_core();
  if (deadline < kNever) resume_at(me, std::max(deadline, me->clock));
  suspend();
  me->futex = 0;
  me->calm_pauses = 0;
  find_core();
}

inline void yield_core() {
  if (cores[me->core].waiting.empty()) return;
  me->preemptions++;
  me->calm_pauses = 0;
  leave_core();
  find_core();
}

// Comes before anything that another thread could see. It is also where the kernel steps in.
inline void keep_in_step() {
  let_earlier_threads_run();
  if (!me->attributes.allowed_cores[me->core]) sleep_until(me->clock);
  if (me->clock - me->on_core_since > kTimeSlice) yield_core();
}

}  // namespace manycore

#endif  // TREADLE_BENCHES_MANYCORE_SIMULATOR_THREADS_HPP
