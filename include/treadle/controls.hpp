// Thread counts, the backend, diagnostics and shutdown.
// SPDX-License-Identifier: MIT OR Apache-2.0

#ifndef TREADLE_CONTROLS_HPP
#define TREADLE_CONTROLS_HPP

#include <cstddef>
#include <cstdint>
#include <string>

#include "../treadle.h"
#include "error.hpp"

namespace treadle {

/// Sets the process's intra-op count, and the caller's own unless it is in a region.
inline void set_num_threads(int count) { detail::check(treadle_set_num_threads(count)); }

/// The count that the process started with.
inline int get_default_num_threads() noexcept { return treadle_get_default_num_threads(); }

/// The count that this thread latched, or its limit if that is lower.
inline int get_num_threads() noexcept { return treadle_get_num_threads(); }

/// Latches the process's current count as this thread's.
inline void init_num_threads() noexcept { treadle_init_num_threads(); }

/// Sets how many inter-op tasks may run at once.
inline void set_num_interop_threads(int count) {
  detail::check(treadle_set_num_interop_threads(count));
}

/// How many inter-op tasks may run at once.
inline int get_num_interop_threads() noexcept { return treadle_get_num_interop_threads(); }

/// The id of the running chunk, range or team member; 0 elsewhere.
inline int get_thread_num() noexcept { return treadle_get_thread_num(); }

/// Whether the caller is inside a chunk of a split loop, a team member or an intra-op task.
inline bool in_parallel_region() noexcept { return treadle_in_parallel_region(); }

/// Replaces the calling thread's limit for a scope; 0 lifts it.
class ThreadLimit {
 public:
  explicit ThreadLimit(int limit) { detail::check(treadle_set_thread_limit(limit, &previous_)); }
  ~ThreadLimit() { treadle_set_thread_limit(previous_, nullptr); }

  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;

 private:
  int32_t previous_ = 0;
};

/// Gives the calling thread its fair share of the free cores for a scope, such as one request. It
/// must end on the thread that it began on.
class Elastic {
 public:
  Elastic() noexcept { treadle_elastic_begin(); }
  ~Elastic() { treadle_elastic_end(); }

  Elastic(const Elastic&) = delete;
  Elastic& operator=(const Elastic&) = delete;
};

/// Picks the backend by name, for loops that start afterwards.
inline void set_backend(const std::string& name) {
  detail::check(treadle_set_backend(name.c_str()));
}

/// Lends `pool` to loops that start afterwards, until another backend is picked. It is called as
/// `pool(loan)`, under the contract of `treadle_backend::run`. If it throws, the program
/// terminates.
template <class Pool>
void set_host_backend(const std::string& name, Pool& pool) {
  const auto run = [](void* ctx, const treadle_loan* loan) noexcept {
    (*static_cast<Pool*>(ctx))(*loan);
  };
  const treadle_backend backend{sizeof backend, name.c_str(), run,
                                const_cast<void*>(static_cast<const void*>(&pool))};
  detail::check(treadle_set_host_backend(&backend));
}

/// The backend, the counts and why they are what they are, for people to read.
inline std::string get_parallel_info() {
  std::string text;
  // Another thread may lengthen the text between two calls.
  for (;;) {
    const size_t room = text.size();
    text.resize(treadle_get_parallel_info(text.data(), room + 1));
    if (text.size() <= room) {
      return text;
    }
  }
}

/// The library's version, such as "0.1.0".
inline const char* version() noexcept { return treadle_version(); }

/// Sends messages to `callback`, on any thread, instead of standard error; null restores that. It
/// has no captures, as a message on its way may reach it after it was replaced. If it throws, the
/// program terminates.
inline void set_log_callback(void (*callback)(int level, const char* message)) noexcept {
  using Callback = decltype(callback);
  const treadle_log_fn forward = [](void* ctx, int32_t level, const char* message) noexcept {
    reinterpret_cast<Callback>(ctx)(level, message);
  };
  treadle_set_log_callback(callback != nullptr ? forward : nullptr,
                           reinterpret_cast<void*>(callback));
}

/// Waits for the tasks launched so far, then joins every worker. Nothing needs this before exit.
inline void shutdown() { detail::check(treadle_shutdown()); }

}  // namespace treadle

#endif  // TREADLE_CONTROLS_HPP
