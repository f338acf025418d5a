// The system calls that are simulated: clocks, futexes, and a thread's life and attributes.
// Each returns what Linux would, so an error is a negative errno.
#ifndef TREADLE_BENCHES_MANYCORE_SIMULATOR_KERNEL_HPP
#define TREADLE_BENCHES_MANYCORE_SIMULATOR_KERNEL_HPP

#include <linux/futex.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>

#include <csignal>
#include <ctime>

#include "files.hpp"
#include "threads.hpp"

namespace manycore {

constexpr int kFirstThreadId = 1000;

inline int processes;  // Copies of the program that still run, side by side in one address space.

Thread* clone_processor(uint64_t stack, uint64_t thread_pointer);

// Null if there is none. 0 names the caller.
inline Thread* find_thread(int id) {
  if (id == 0) return me;
  const size_t index = id - kFirstThreadId;
  return index < threads.size() && !threads[index]->has_ended ? threads[index] : nullptr;
}

// --- Time ---

inline Time read_timespec(uint64_t address) {
  return at<timespec>(address)->tv_sec * 1e9 + at<timespec>(address)->tv_nsec;
}

inline timespec to_timespec(uint64_t time) {
  return {static_cast<time_t>(time / 1'000'000'000), static_cast<long>(time % 1'000'000'000)};
}

inline timeval to_timeval(Time time) {
  const timespec exact = to_timespec(time);
  return {exact.tv_sec, exact.tv_nsec / 1000};
}

inline Time deadline(uint64_t timeout, bool is_absolute) {
  return read_timespec(timeout) + me->attributes.timer_slack + (is_absolute ? -kEpoch : me->clock);
}

inline Time process_cpu_time(int process) {
  Time total = 0;
  for (Thread* thread : threads) {
    if (thread->attributes.process == process) total += thread->cpu_time(me->clock);
  }
  return total;
}

// Only the clocks of CPU time enter the kernel. A negative one holds an id, and a bit for "thread".
inline long read_clock(int clock, timespec* result) {
  Time time = kEpoch + me->clock;
  if (clock < 0 || clock == CLOCK_THREAD_CPUTIME_ID || clock == CLOCK_PROCESS_CPUTIME_ID) {
    me->clock += 2 * cost::kSystemCall;
    me->system_calls++;
    const Thread* thread = find_thread(clock < 0 ? ~(clock >> 3) : 0);
    if (thread == nullptr) return -EINVAL;
    const bool is_of_thread = clock < 0 ? (clock & 4) != 0 : clock == CLOCK_THREAD_CPUTIME_ID;
    time =
        is_of_thread ? thread->cpu_time(me->clock) : process_cpu_time(thread->attributes.process);
  }
  *result = to_timespec(time);
  me->clock += cost::kReadClock;
  return 0;
}

inline long read_usage(int who, rusage* usage) {
  *usage = {};
  if (who == RUSAGE_CHILDREN) return 0;
  const int process = me->attributes.process;
  const bool is_of_thread = who == RUSAGE_THREAD;
  usage->ru_utime = to_timeval(is_of_thread ? me->cpu_time(me->clock) : process_cpu_time(process));
  for (Thread* thread : threads) {
    if (is_of_thread ? thread != me : thread->attributes.process != process) continue;
    usage->ru_nvcsw += thread->sleeps;
    usage->ru_nivcsw += thread->preemptions;
  }
  return 0;
}

// --- Futexes ---

inline long wake(uint64_t word, int most, uint32_t bits = FUTEX_BITSET_MATCH_ANY) {
  int woken = 0;
  for (Thread* thread : threads) {
    if (woken == most) break;
    if (thread->futex != word || (thread->futex_bits & bits) == 0) continue;
    woken++;
    me->clock += cost::kWakeOne;
    thread->futex = 0;
    thread->was_woken = true;
    resume_at(thread, me->clock);
  }
  return woken;
}

inline long futex(const Arguments& arguments) {
  const auto [word, flags, value, timeout, unused, mask] = arguments;
  const int operation = flags & FUTEX_CMD_MASK;
  const bool has_bits = operation == FUTEX_WAIT_BITSET || operation == FUTEX_WAKE_BITSET;
  const uint32_t bits = has_bits ? mask : FUTEX_BITSET_MATCH_ANY;
  if (operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET) return wake(word, value, bits);
  if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET) {
    fail("futex operation " + std::to_string(operation) + " is not simulated");
  }
  if (*at<uint32_t>(word) != static_cast<uint32_t>(value)) return -EAGAIN;
  me->futex = word;
  me->futex_bits = bits;
  me->was_woken = false;
  sleep_until(timeout == 0 ? kNever : deadline(timeout, has_bits));
  return me->was_woken ? 0 : -ETIMEDOUT;
}

// --- A thread's life ---

inline long start_thread(const Arguments& arguments) {
  const auto [flags, stack, id_for_parent, word_to_clear, thread_pointer, unused] = arguments;
  if ((flags & CLONE_THREAD) == 0) fail("fork is not simulated");
  me->clock += cost::kStartThread;
  Thread* child = clone_processor(stack, thread_pointer);
  child->attributes = me->attributes;
  child->word_to_clear_at_exit = word_to_clear;
  // Linux spreads new threads over the caches.
  const int caches = (machine.cores + machine.per_cache - 1) / machine.per_cache;
  child->core = (child->id % caches * machine.per_cache + child->id / caches) % machine.cores;
  resume_at(child, me->clock);
  return *at<int>(id_for_parent) = kFirstThreadId + child->id;
}

[[noreturn]] inline void end_thread() {
  *at<uint32_t>(me->word_to_clear_at_exit) = 0;
  wake(me->word_to_clear_at_exit, 1);
  me->has_ended = true;
  leave_core();
  suspend();
  fail("a thread that had ended was resumed");
}

// Its other threads go on, so that the copies that have yet to report bear the same load.
[[noreturn]] inline void end_process(int status) {
  if (status != 0 || --processes == 0) std::_Exit(status);
  sleep_until(kNever);
  fail("a process that had ended was resumed");
}

inline long send_signal(int id, int signal) {
  if (signal != 0) fail("the program raised signal " + std::to_string(signal));
  return find_thread(id) == nullptr ? -ESRCH : 0;
}

// --- A thread's attributes ---

inline long get_affinity(const Thread& thread, uint64_t size, void* mask) {
  const auto& allowed = thread.attributes.allowed_cores;
  if (size < sizeof allowed) return -EINVAL;
  std::memcpy(mask, &allowed, sizeof allowed);
  return sizeof allowed;
}

inline long set_affinity(Thread& thread, uint64_t size, const uint8_t* mask) {
  if (mask == nullptr) return -EFAULT;
  std::bitset<kMaxCores> allowed;
  for (uint64_t core = 0; core < std::min<uint64_t>(machine.cores, size * 8); core++) {
    allowed[core] = mask[core / 8] >> core % 8 & 1;
  }
  if (allowed.none()) return -EINVAL;
  thread.attributes.allowed_cores = allowed;
  me->clock += cost::kSetAffinity;
  for (Core& core : cores) {
    const auto place = std::find(core.waiting.begin(), core.waiting.end(), &thread);
    if (place == core.waiting.end()) continue;
    core.waiting.erase(place);
    resume_at(&thread, me->clock);
  }
  keep_in_step();
  return 0;
}

// As for a user without privileges. The value is kept, but does not change who runs.
inline long set_nice(Thread& thread, int nice) {
  if (nice < thread.attributes.nice) return -EACCES;
  thread.attributes.nice = std::min(nice, 19);
  return 0;
}

inline long mask_signals(int how, const uint64_t* given, uint64_t* before) {
  uint64_t& blocked = me->attributes.blocked_signals;
  const uint64_t old = blocked;
  if (given != nullptr) {
    blocked = how == SIG_BLOCK ? old | *given : how == SIG_UNBLOCK ? old & ~*given : *given;
  }
  if (before != nullptr) *before = old;
  return 0;
}

// `prctl`. Linux too answers an option that it lacks with EINVAL.
inline long control_thread(int option, uint64_t value) {
  Attributes& own = me->attributes;
  switch (option) {
    case PR_GET_TIMERSLACK:
      return own.timer_slack;
    case PR_SET_TIMERSLACK:
      own.timer_slack = value == 0 ? kDefaultTimerSlack : value;
      return 0;
    case PR_GET_NAME:
      std::memcpy(at(value), own.name, sizeof own.name);
      return 0;
    case PR_SET_NAME:
      std::snprintf(own.name, sizeof own.name, "%s", at<char>(value));
      return 0;
    default:
      return -EINVAL;
  }
}

// The host's limits would make results depend on the shell.
inline long read_limit(int resource, rlimit* limit) {
  *limit = {resource == RLIMIT_STACK ? kStackLimit : RLIM_INFINITY, RLIM_INFINITY};
  return 0;
}

}  // namespace manycore

#endif  // TREADLE_BENCHES_MANYCORE_SIMULATOR_KERNEL_HPP
