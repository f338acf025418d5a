// A handle on the value or exception that a task ends with.
// SPDX-License-Identifier: MIT OR Apache-2.0

#ifndef TREADLE_FUTURE_HPP
#define TREADLE_FUTURE_HPP

#include <chrono>
#include <cstdint>
#include <exception>
#include <limits>
#include <memory>
#include <optional>
#include <ratio>
#include <type_traits>
#include <utility>
#include <vector>

#include "../treadle.h"
#include "error.hpp"

namespace treadle {
namespace detail {

/// Written by a task, and read once its future is ready.
template <class Value>
struct Outcome {
  FirstException failure;
  std::optional<Value> value;
};

template <>
struct Outcome<void> {
  FirstException failure;
};

template <class Callable>
class FutureTask;
class LaunchedRun;
struct Predecessors;

/// Saturates, so that `hours::max()` is a long wait rather than an overflow.
template <class Rep, class Period>
int64_t to_nanoseconds(std::chrono::duration<Rep, Period> duration) noexcept {
  constexpr int64_t kLongest = std::numeric_limits<int64_t>::max();
  const double count = std::chrono::duration<double, std::nano>(duration).count();
  if (count >= static_cast<double>(kLongest)) {
    return kLongest;
  }
  return count > 0 ? static_cast<int64_t>(count) : 0;
}

}  // namespace detail

/// Made by launch_future, intraop_launch_future and a graph's launch. Threads may share its const
/// members.
///
/// Destroying it does not wait: the task goes on, and an exception that nobody received is logged
/// and counted. Unlike std::future's, its waits rethrow, so that no failure passes unseen. Using an
/// empty future throws Error.
template <class Value>
class Future {
 public:
  /// An empty future, as is one that was moved from.
  Future() noexcept = default;

  /// Whether it is not empty.
  [[nodiscard]] bool valid() const noexcept { return handle_ != nullptr; }

  /// Waits for the task, and may run it. Each time it is called, it rethrows the task's exception,
  /// or throws Error if the task was cancelled or lost to a fork.
  void wait() const {
    const treadle_status status = treadle_future_wait(handle());
    outcome_->failure.rethrow(status);
  }

  /// Returns false if the task has not ended in time, and is otherwise as wait(). Runs nothing.
  template <class Rep, class Period>
  [[nodiscard]] bool wait_for(std::chrono::duration<Rep, Period> time) const {
    const treadle_status status = treadle_future_wait_for(handle(), detail::to_nanoseconds(time));
    if (status == TREADLE_ERROR_TIMEOUT) {
      return false;
    }
    outcome_->failure.rethrow(status);
    return true;
  }

  /// Whether wait() would return or throw at once.
  [[nodiscard]] bool poll() const { return treadle_future_poll(handle()); }

  /// As wait(), and returns the task's value. The future is left empty, even if this throws.
  Value get() {
    const Future taken = std::move(*this);
    taken.wait();
    if constexpr (!std::is_void_v<Value>) {
      // NOLINTNEXTLINE(bugprone-unchecked-optional-access): wait() threw if there is no value.
      return *std::move(taken.outcome_->value);
    }
  }

  /// Cancels the task if it has not started, or the rest of a graph's run, and says whether this
  /// call did.
  bool cancel() const { return treadle_future_cancel(handle()); }

  /// Has `callback(std::exception_ptr)` called once, with what wait() would throw or with null: now
  /// if the future is ready, else by the thread that makes it so, perhaps after a waiter returns.
  /// It may outlive the future. If it throws, the program terminates. A future takes one callback.
  template <class Callback>
  void on_complete(Callback&& callback) const {
    using Pending = Completion<std::decay_t<Callback>>;
    auto pending = std::make_unique<Pending>(std::forward<Callback>(callback), outcome_);
    detail::check(treadle_future_on_complete(handle(), Pending::call, pending.get()));
    static_cast<void>(pending.release());  // Pending::call owns it now.
  }

 private:
  template <class Callable>
  friend class detail::FutureTask;
  friend class detail::LaunchedRun;
  friend struct detail::Predecessors;

  using SharedOutcome = std::shared_ptr<detail::Outcome<Value>>;

  struct Free {
    void operator()(treadle_future* future) const noexcept { treadle_future_free(future); }
  };

  template <class Callback>
  class Completion {
   public:
    Completion(Callback callback, SharedOutcome outcome)
        : callback_(std::move(callback)), outcome_(std::move(outcome)) {}

    static void call(void* ctx, treadle_status status) noexcept {
      const std::unique_ptr<Completion> self(static_cast<Completion*>(ctx));
      self->callback_(self->to_exception(status));
    }

   private:
    [[nodiscard]] std::exception_ptr to_exception(treadle_status status) const {
      if (status == TREADLE_OK) {
        return nullptr;
      }
      if (status == TREADLE_ERROR_EXCEPTION && outcome_->failure.get()) {
        return outcome_->failure.get();
      }
      // No call returned this status, so treadle_last_error() does not describe it.
      return std::make_exception_ptr(Error(status, status == TREADLE_ERROR_CANCELLED
                                                       ? "the task was cancelled"
                                                       : "the task cannot finish"));
    }

    Callback callback_;
    SharedOutcome outcome_;
  };

  Future(treadle_future* future, SharedOutcome outcome) noexcept
      : handle_(future), outcome_(std::move(outcome)) {}

  [[nodiscard]] treadle_future* handle() const {
    if (!valid()) {
      throw Error(TREADLE_ERROR_INVALID_STATE, "the future is empty");
    }
    return handle_.get();
  }

  std::unique_ptr<treadle_future, Free> handle_;
  SharedOutcome outcome_;
};

namespace detail {

/// The futures that a task comes after.
struct Predecessors {
  template <class Value>
  void add(const Future<Value>& future) {
    treadle_future* const handle = future.handle();
    failures.emplace_back(future.outcome_, &future.outcome_->failure);
    handles.push_back(handle);
  }

  std::vector<treadle_future*> handles;
  std::vector<std::shared_ptr<const FirstException>> failures;
};

}  // namespace detail
}  // namespace treadle

#endif  // TREADLE_FUTURE_HPP
