// Tasks. A callable may be move-only. It is moved or copied into the task, called at most once,
// and destroyed before its future is ready.
// SPDX-License-Identifier: MIT OR Apache-2.0

#ifndef TREADLE_TASKS_HPP
#define TREADLE_TASKS_HPP

#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "../treadle.h"
#include "error.hpp"
#include "future.hpp"
#include "lanes.hpp"

namespace treadle {

/// See treadle_task_options.
struct TaskOptions {
  Place place = {};
  int64_t priority = 0;
  detail::Predecessors predecessors = {};

  /// Has the task start once these futures are ready, and hold no thread until then. If one fails
  /// or is cancelled, the task does not run, and its future throws the same. The futures may be
  /// moved, but must exist until the launch.
  template <class... Values>
  TaskOptions& after(const Future<Values>&... futures) {
    (predecessors.add(futures), ...);
    return *this;
  }
};

/// Options that only name the futures to start after.
template <class... Values>
[[nodiscard]] TaskOptions after(const Future<Values>&... futures) {
  TaskOptions options;
  options.after(futures...);
  return options;
}

namespace detail {

using LaunchFn = decltype(treadle_launch_with);

/// What a task's future holds. A returned reference is copied, as it could outlive its target.
template <class Callable>
using TaskValue = std::decay_t<std::invoke_result_t<std::decay_t<Callable>>>;

inline treadle_task_options to_c(const TaskOptions& given, treadle_destroy_fn destroy) noexcept {
  treadle_task_options options{};
  options.size = sizeof options;
  options.destroy = destroy;
  options.priority = given.priority;
  options.after = given.predecessors.handles.data();
  options.after_count = given.predecessors.handles.size();
  given.place.write_to(options);
  return options;
}

template <class Callable>
class DetachedTask {
 public:
  explicit DetachedTask(Callable callable) : callable_(std::move(callable)) {}

  static void start(LaunchFn* entry, Callable callable, const TaskOptions& given = {}) {
    auto task = std::make_unique<DetachedTask>(std::move(callable));
    const treadle_task_options options = to_c(given, destroy);
    check(entry(run, task.get(), &options, nullptr));
    static_cast<void>(task.release());  // The library owns it now.
  }

 private:
  static treadle_status run(void* ctx) noexcept {
    return FirstException().guard([&] { std::move(static_cast<DetachedTask*>(ctx)->callable_)(); });
  }

  static void destroy(void* ctx) noexcept { delete static_cast<DetachedTask*>(ctx); }

  Callable callable_;
};

/// The callable and its outcome in one allocation, which the library and the future share.
template <class Callable>
class FutureTask : public Outcome<TaskValue<Callable>> {
 public:
  using Value = TaskValue<Callable>;

  explicit FutureTask(Callable callable) : callable_(std::in_place, std::move(callable)) {}

  static Future<Value> start(LaunchFn* entry, Callable callable, const TaskOptions& given = {}) {
    auto task = std::make_shared<FutureTask>(std::move(callable));
    task->earlier_failures_ = given.predecessors.failures;
    task->library_share_ = task;
    const treadle_task_options options = to_c(given, destroy);
    treadle_future* future = nullptr;
    const treadle_status status = entry(run, task.get(), &options, &future);
    if (status != TREADLE_OK) {
      task->library_share_.reset();
      throw_last_error(status);
    }
    return Future<Value>(future, std::move(task));
  }

 private:
  static treadle_status run(void* ctx) noexcept {
    auto& task = *static_cast<FutureTask*>(ctx);
    return task.failure.guard([&] {
      if constexpr (std::is_void_v<Value>) {
        (*std::move(task.callable_))();
      } else {
        task.value.emplace((*std::move(task.callable_))());
      }
    });
  }

  static void destroy(void* ctx) noexcept {
    const auto task = std::move(static_cast<FutureTask*>(ctx)->library_share_);
    task->callable_.reset();
    for (const auto& failure : task->earlier_failures_) {
      task->failure.inherit(*failure);
    }
    task->earlier_failures_.clear();
  }

  std::optional<Callable> callable_;
  std::vector<std::shared_ptr<const FirstException>> earlier_failures_;
  std::shared_ptr<FutureTask> library_share_;
};

}  // namespace detail

/// Starts an inter-op task, whose loops go parallel. If it throws, that is logged and counted.
template <class Task>
void launch(Task&& task, const TaskOptions& options = {}) {
  detail::DetachedTask<std::decay_t<Task>>::start(treadle_launch_with, std::forward<Task>(task),
                                                  options);
}

/// launch, with a future for the task's value or exception.
template <class Task>
[[nodiscard]] Future<detail::TaskValue<Task>> launch_future(Task&& task,
                                                            const TaskOptions& options = {}) {
  return detail::FutureTask<std::decay_t<Task>>::start(treadle_launch_with,
                                                       std::forward<Task>(task), options);
}

/// Starts an intra-op task: on a worker and in a region, or at once if the caller has one thread or
/// is in a region. Either way, if it throws, that is logged and counted.
template <class Task>
void intraop_launch(Task&& task) {
  detail::DetachedTask<std::decay_t<Task>>::start(treadle_intraop_launch_with,
                                                  std::forward<Task>(task));
}

/// intraop_launch, with a future for the task's value or exception.
template <class Task>
[[nodiscard]] Future<detail::TaskValue<Task>> intraop_launch_future(Task&& task) {
  return detail::FutureTask<std::decay_t<Task>>::start(treadle_intraop_launch_with,
                                                       std::forward<Task>(task));
}

/// How many tasks have failed with no wait or completion callback to receive the failure.
inline uint64_t get_unobserved_failures() noexcept { return treadle_get_unobserved_failures(); }

}  // namespace treadle

#endif  // TREADLE_TASKS_HPP
