// Tasks and futures: values, exceptions, and who owns what.

#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <future>
#include <memory>
#include <treadle.hpp>
#include <utility>

#include "check.hpp"

namespace {

/// Takes up the only inter-op place until it is destroyed, so that later tasks stay queued.
class Blocker {
 public:
  Blocker() {
    treadle::set_num_interop_threads(1);
    future_ = treadle::launch_future([this] {
      started_.set_value();
      released_.get_future().wait();
    });
    started_.get_future().wait();
  }

  ~Blocker() {
    released_.set_value();
    future_.wait();
  }

 private:
  std::promise<void> started_;
  std::promise<void> released_;
  treadle::Future<void> future_;
};

void move_only_callables_and_values() {
  auto future = treadle::launch_future(
      [owned = std::make_unique<int>(7)]() mutable { return std::move(owned); });
  future.wait();
  CHECK(future.valid() && future.poll() && !future.cancel());
  CHECK(*future.get() == 7 && !future.valid());
  CHECK(error_from([&] { future.wait(); }) == TREADLE_ERROR_INVALID_STATE);

  CHECK(treadle::intraop_launch_future(treadle::in_parallel_region).get());
  CHECK(!treadle::launch_future(treadle::in_parallel_region).get());
}

int fibonacci(int index) {
  if (index < 2) {
    return index;
  }
  auto forked = treadle::launch_future([index] { return fibonacci(index - 1); });
  const int own = fibonacci(index - 2);
  return own + forked.get();
}

void every_wait_rethrows() {
  auto future = treadle::launch_future([]() -> int { throw Boom{3}; });
  CHECK(boom_from([&] { future.wait(); }) == 3);
  CHECK(boom_from([&] { return future.wait_for(std::chrono::seconds(0)); }) == 3);
  CHECK(boom_from([&] { future.get(); }) == 3);
}

void timed_waits() {
  treadle::Future<int> future;
  {
    const Blocker blocker;
    future = treadle::launch_future([] { return 5; });
    CHECK(!future.wait_for(std::chrono::milliseconds(1)));
    CHECK(!future.wait_for(std::chrono::hours::min()) && !future.poll());
  }
  CHECK(future.wait_for(std::chrono::hours::max()) && future.get() == 5);
}

void callable_dies_before_the_future_is_ready() {
  const auto token = std::make_shared<int>();
  const auto finished = treadle::launch_future([token] {});
  finished.wait();
  CHECK(token.use_count() == 1);

  const Blocker blocker;
  const auto cancelled = treadle::launch_future([token] { CHECK(false); });
  CHECK(token.use_count() == 2 && cancelled.cancel());
  CHECK(error_from([&] { cancelled.wait(); }) == TREADLE_ERROR_CANCELLED);
  CHECK(token.use_count() == 1);
}

std::future<std::exception_ptr> completion_of(const treadle::Future<void>& future) {
  std::promise<std::exception_ptr> promise;
  auto received = promise.get_future();
  future.on_complete([sender = std::move(promise)](const std::exception_ptr& error) mutable {
    sender.set_value(error);
  });
  return received;
}

void completion_callbacks() {
  std::future<std::exception_ptr> succeeded;
  std::future<std::exception_ptr> failed;
  {
    const Blocker blocker;
    // These futures are gone before their tasks start.
    succeeded = completion_of(treadle::launch_future([] {}));
    failed = completion_of(treadle::launch_future([] { throw Boom{4}; }));

    const auto future = treadle::launch_future([] {});
    auto cancelled = completion_of(future);
    CHECK(error_from([&] { completion_of(future); }) == TREADLE_ERROR_INVALID_STATE);
    CHECK(future.cancel());
    CHECK(error_from([&] { std::rethrow_exception(cancelled.get()); }) == TREADLE_ERROR_CANCELLED);
  }
  CHECK(succeeded.get() == nullptr);
  CHECK(boom_from([&] { std::rethrow_exception(failed.get()); }) == 4);
}

std::atomic<int> warnings{0};

void tasks_after_futures() {
  auto left = treadle::launch_future([] { return 3; });
  auto right = treadle::launch_future([] { return 4; });
  const treadle::TaskOptions both = treadle::after(left, right);
  auto sum = treadle::launch_future(
      [left = std::move(left), right = std::move(right)]() mutable {
        CHECK(left.poll() && right.poll());
        return left.get() + right.get();
      },
      both);
  CHECK(sum.get() == 7);

  auto last = treadle::launch_future([] { throw Boom{5}; });
  for (int step = 0; step < 1000; step++) {
    last = treadle::launch_future([] { CHECK(false); }, treadle::after(last));
  }
  CHECK(boom_from([&] { last.wait(); }) == 5);
  CHECK(error_from([&] { static_cast<void>(treadle::after(sum)); }) == TREADLE_ERROR_INVALID_STATE);
}

void unreceived_exceptions_are_logged_and_counted() {
  treadle::shutdown();
  CHECK(treadle::get_unobserved_failures() == 0);  // Every failure so far was received.
  treadle::set_log_callback(
      [](int level, const char*) { warnings += level == TREADLE_LOG_WARNING ? 1 : 0; });

  const auto token = std::make_shared<int>();
  treadle::launch([token, move_only = std::make_unique<int>()] { throw Boom{1}; });
  treadle::intraop_launch([token] { throw Boom{2}; });
  static_cast<void>(treadle::launch_future([token] { throw Boom{3}; }));
  treadle::launch([token] {});
  treadle::shutdown();

  treadle::set_log_callback(nullptr);
  CHECK(treadle::get_unobserved_failures() == 3 && warnings == 3 && token.use_count() == 1);
}

}  // namespace

int main() {
  treadle::set_num_threads(4);
  move_only_callables_and_values();
  CHECK(fibonacci(15) == 610);
  every_wait_rethrows();
  timed_waits();
  callable_dies_before_the_future_is_ready();
  completion_callbacks();
  tasks_after_futures();
  unreceived_exceptions_are_logged_and_counted();
}
