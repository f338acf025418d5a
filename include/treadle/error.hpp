// Statuses as exceptions, and exceptions as statuses: nothing may unwind through the library.
// SPDX-License-Identifier: MIT OR Apache-2.0

#ifndef TREADLE_ERROR_HPP
#define TREADLE_ERROR_HPP

#include <atomic>
#include <exception>
#include <stdexcept>
#include <string>
#include <utility>

#include "../treadle.h"

namespace treadle {

/// One of Treadle's own errors. What a callback throws reaches the caller as it is, not as this.
class Error : public std::runtime_error {
 public:
  Error(treadle_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  /// One of the TREADLE_ERROR_ constants.
  [[nodiscard]] treadle_status status() const noexcept { return status_; }

 private:
  treadle_status status_;
};

namespace detail {

[[noreturn]] inline void throw_last_error(treadle_status status) {
  throw Error(status, treadle_last_error());
}

inline void check(treadle_status status) {
  if (status != TREADLE_OK) {
    throw_last_error(status);
  }
}

/// Carries the first exception from a job's callbacks to whoever waits for the job.
class FirstException {
 public:
  /// Runs `callback` and returns the status to give the library. Threads may call it at once.
  template <class Callback>
  treadle_status guard(const Callback& callback) noexcept {
    try {
      callback();
      return TREADLE_OK;
    } catch (...) {
      keep(std::current_exception());
      return TREADLE_ERROR_EXCEPTION;
    }
  }

  /// Throws what the finished job's `status` stands for, if anything.
  void rethrow(treadle_status status) const {
    if (status == TREADLE_ERROR_EXCEPTION && exception_) {
      std::rethrow_exception(exception_);
    }
    check(status);
  }

  [[nodiscard]] std::exception_ptr get() const noexcept { return exception_; }

  /// Takes on the exception of `other`, if it has one by now. Its job may still be running.
  void inherit(const FirstException& other) noexcept {
    if (other.kept_.load(std::memory_order_acquire)) {
      keep(other.exception_);
    }
  }

 private:
  void keep(std::exception_ptr exception) noexcept {
    if (!claimed_.exchange(true, std::memory_order_relaxed)) {
      exception_ = std::move(exception);
      kept_.store(true, std::memory_order_release);
    }
  }

  std::atomic<bool> claimed_{false};
  std::atomic<bool> kept_{false};
  std::exception_ptr exception_;
};

/// The context of a blocking call. It lives on the caller's stack, so nothing is allocated.
template <class Body>
class BlockingJob {
 public:
  explicit BlockingJob(const Body& body) : body_(body) {}

  /// The C callback. Each type of body has its own, as the scheduler learns costs by its address.
  template <class... Args>
  static treadle_status call(void* ctx, Args... args) noexcept {
    auto& job = *static_cast<BlockingJob*>(ctx);
    return job.failure_.guard([&] { job.body_(args...); });
  }

  void rethrow(treadle_status status) const { failure_.rethrow(status); }

 private:
  const Body& body_;
  FirstException failure_;
};

}  // namespace detail
}  // namespace treadle

#endif  // TREADLE_ERROR_HPP
