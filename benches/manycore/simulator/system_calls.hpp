// Who answers each system call. One that is not listed ends the run: a runtime that got ENOSYS
// would be timed on a path that it never takes on Linux.
#ifndef TREADLE_BENCHES_MANYCORE_SIMULATOR_SYSTEM_CALLS_HPP
#define TREADLE_BENCHES_MANYCORE_SIMULATOR_SYSTEM_CALLS_HPP

#include <asm/prctl.h>
#include <sys/syscall.h>

#include <optional>

#include "../calls.hpp"
#include "files.hpp"
#include "kernel.hpp"

namespace manycore {

inline void work(Time time) {
  constexpr Time kStep = 10'000;
  for (; time > 0; time -= kStep) {
    me->clock += std::min(time, kStep);
    keep_in_step();
  }
}

inline Counts read_counts() {
  Counts counts = {0, 0, me->system_calls};
  for (const Thread* thread : threads) {
    counts.misses += thread->misses;
    counts.system_calls += thread->system_calls;
  }
  return counts;
}

template <class T>
long store_unless_null(uint64_t address, const T& value) {
  if (address != 0) *at<T>(address) = value;
  return 0;
}

// What the vDSO does for a real program, and the scenarios' own calls.
inline std::optional<long> call_without_kernel(long number, const Arguments& a) {
  switch (number) {
    case kWork:
      work(a[0]);
      return 0;
    case kReadCounts:
      return store_unless_null(a[0], read_counts());
    case SYS_getcpu:
      store_unless_null(a[0], me->core);
      return store_unless_null(a[1], me->core / machine.per_socket);
    case SYS_clock_gettime:
      return read_clock(a[0], at<timespec>(a[1]));
    case SYS_clock_getres:
      return store_unless_null(a[1], to_timespec(1));
    case SYS_gettimeofday:
      store_unless_null(a[0], to_timeval(kEpoch + me->clock));
      me->clock += cost::kReadClock;
      return 0;
    case SYS_time: {
      const time_t now = to_timespec(kEpoch + me->clock).tv_sec;
      store_unless_null(a[0], now);
      return now;
    }
    default:
      return std::nullopt;
  }
}

// The calls that name a thread.
inline long call_about(Thread* thread, long number, const Arguments& a) {
  if (thread == nullptr) return -ESRCH;
  switch (number) {
    case SYS_sched_getaffinity:
      return get_affinity(*thread, a[1], at(a[2]));
    case SYS_sched_setaffinity:
      return set_affinity(*thread, a[1], at<uint8_t>(a[2]));
    case SYS_getpriority:
      return 20 - thread->attributes.nice;
    case SYS_setpriority:
      return set_nice(*thread, a[2]);
    case SYS_sched_getscheduler:
      return SCHED_OTHER;
    case SYS_sched_setscheduler:
      return a[1] == SCHED_OTHER ? 0 : -EPERM;
    case SYS_sched_getparam:
      return store_unless_null(a[1], sched_param{});
    default: {  // sched_getattr: the size, the policy, two words of flags, then the nice value.
      const std::array<int32_t, 12> attributes = {48, SCHED_OTHER, 0, 0, thread->attributes.nice};
      return store_unless_null(a[1], attributes);
    }
  }
}

inline long system_call(long number, const Arguments& a) {
  if (const auto result = call_without_kernel(number, a)) return *result;
  me->clock = std::max(me->clock, me->stores_done) + cost::kSystemCall;
  me->system_calls++;
  keep_in_step();
  switch (number) {
    case SYS_futex:
      return futex(a);
    case SYS_sched_yield:
      me->clock += cost::kSystemCall;
      yield_core();
      return 0;
    case SYS_nanosleep:
      sleep_until(deadline(a[0], false));
      return 0;
    case SYS_clock_nanosleep:
      sleep_until(deadline(a[2], (a[1] & TIMER_ABSTIME) != 0));
      return 0;

    case SYS_clone:
      return start_thread(a);
    case SYS_exit:
      end_thread();
    case SYS_exit_group:
      end_process(a[0]);
    case SYS_set_tid_address:
      me->word_to_clear_at_exit = a[0];
      return kFirstThreadId + me->id;
    case SYS_gettid:
      return kFirstThreadId + me->id;
    case SYS_getpid:
      return kFirstThreadId + me->attributes.process;
    case SYS_getppid:
      return 1;
    case SYS_arch_prctl:
      if (a[0] != ARCH_SET_FS) return -EINVAL;
      me->set(UC_X86_REG_FS_BASE, a[1]);
      return 0;
    case SYS_prctl:
      return control_thread(a[0], a[1]);
    case SYS_sched_getaffinity:
    case SYS_sched_setaffinity:
    case SYS_sched_getscheduler:
    case SYS_sched_setscheduler:
    case SYS_sched_getparam:
    case SYS_sched_getattr:
      return call_about(find_thread(a[0]), number, a);
    case SYS_getpriority:
    case SYS_setpriority:
      return call_about(find_thread(a[1]), number, a);
    case SYS_getrusage:
      return read_usage(a[0], at<rusage>(a[1]));
    case SYS_getrlimit:
      return read_limit(a[0], at<rlimit>(a[1]));
    case SYS_prlimit64:
      return a[2] != 0 ? -EPERM : read_limit(a[1], at<rlimit>(a[3]));
    case SYS_getrandom:
      std::memset(at(a[0]), 7, a[1]);
      return a[1];

    // No signal is ever delivered, so handlers and their stacks are not kept.
    case SYS_kill:
      return send_signal(a[0], a[1]);
    case SYS_tgkill:
      return send_signal(a[1], a[2]);
    case SYS_rt_sigprocmask:
      return mask_signals(a[0], at<uint64_t>(a[1]), at<uint64_t>(a[2]));
    case SYS_rt_sigaction:
      return store_unless_null(a[2],
                               std::array<uint64_t, 4>{});  // SIG_DFL, in the kernel's layout.
    case SYS_sigaltstack:
      return store_unless_null(a[1], stack_t{nullptr, SS_DISABLE, 0});

    case SYS_mmap:
      return map(a[0], a[1], a[3], a[4], a[5]);
    case SYS_madvise:
      return a[2] == MADV_DONTNEED ? call_host(number, a) : 0;
    case SYS_brk:  // To it, 0 means that there is no room: malloc maps its memory instead.
    case SYS_munmap:
    case SYS_mprotect:
    case SYS_set_robust_list:
      return 0;

    case SYS_openat:
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_readlinkat:
    case SYS_faccessat:
    case SYS_faccessat2:
      return call_host_with_path(number, a, 1);
    case SYS_open:
    case SYS_stat:
    case SYS_statfs:
    case SYS_access:
    case SYS_readlink:
    case SYS_unlink:
      return call_host_with_path(number, a, 0);
    case SYS_read:
    case SYS_pread64:
    case SYS_write:
    case SYS_writev:
    case SYS_close:
    case SYS_lseek:
    case SYS_fstat:
    case SYS_getdents64:
    case SYS_getcwd:
    case SYS_ftruncate:
    case SYS_fcntl:
    case SYS_getuid:
    case SYS_geteuid:
    case SYS_getgid:
    case SYS_getegid:
    case SYS_uname:
    case SYS_sysinfo:
      return call_host(number, a);

    // Kernels are built without these too, and the C library does as well with other calls.
    case SYS_clone3:
    case SYS_rseq:
    case SYS_mremap:
    case SYS_get_mempolicy:
      return -ENOSYS;
    default:
      fail("system call " + std::to_string(number) + " is not simulated: see system_calls.hpp");
  }
}

}  // namespace manycore

#endif  // TREADLE_BENCHES_MANYCORE_SIMULATOR_SYSTEM_CALLS_HPP
