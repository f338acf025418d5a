// What a task with a future costs, beside oneTBB's task group.
#include <oneapi/tbb/task_group.h>

#include <array>
#include <atomic>

#include "fork_and_wait.hpp"
#include "harness.hpp"

namespace {

constexpr int kQueens = 9;

struct Treadle {
  template <class Task, class Meanwhile>
  static void fork_and_wait(Task task, const Meanwhile& meanwhile) {
    bench::fork_and_wait(task, meanwhile);
  }

  // Launches every task, then waits for each in that order.
  template <class Task>
  static void fork_all(Task* tasks, int count) {
    std::array<treadle_future*, kQueens> futures{};
    const auto call = [](void* task) { return (*static_cast<Task*>(task))(), 0; };
    for (int i = 0; i < count; i++) {
      bench::require(treadle_launch_future(call, &tasks[i], &futures[i]) == TREADLE_OK, "launch");
    }
    for (int i = 0; i < count; i++) {
      bench::require(treadle_future_wait(futures[i]) == TREADLE_OK, "wait");
      treadle_future_free(futures[i]);
    }
  }
};

struct Tbb {
  template <class Task, class Meanwhile>
  static void fork_and_wait(Task task, const Meanwhile& meanwhile) {
    tbb::task_group group;
    group.run(task);
    meanwhile();
    group.wait();
  }

  template <class Task>
  static void fork_all(Task* tasks, int count) {
    tbb::task_group group;
    for (int i = 0; i < count; i++) group.run([task = &tasks[i]] { (*task)(); });
    group.wait();
  }
};

template <class Runtime>
double waiting_at_once() {
  return bench::time_per_call([] { Runtime::fork_and_wait([] {}, [] {}); });
}

template <class Runtime>
double on_a_worker() {
  return bench::time_per_call([] {
    alignas(64) std::atomic<bool> started{false};
    Runtime::fork_and_wait([&] { started = true; },
                           [&] {
                             while (!started) {
                             }
                           });
  });
}

template <class Runtime>
void fork_tree(int depth) {
  if (depth == 0) return bench::compute(1000);
  const auto half = [depth] { fork_tree<Runtime>(depth - 1); };
  Runtime::fork_and_wait(half, half);
}

template <class Runtime>
double tree() {
  return bench::time_per_call([] { fork_tree<Runtime>(10); });
}

template <class Runtime>
int fibonacci(int n) {
  if (n < 2) return n;
  int first = 0, second = 0;
  Runtime::fork_and_wait([&] { first = fibonacci<Runtime>(n - 1); },
                         [&] { second = fibonacci<Runtime>(n - 2); });
  return first + second;
}

template <class Runtime>
double fib() {
  return bench::time_per_call([] { bench::require(fibonacci<Runtime>(20) == 6765, "fib"); });
}

// The squares of the next row that are attacked, and a task for each that is not.
template <class Runtime>
struct Board {
  static constexpr unsigned kRow = (1U << kQueens) - 1;
  unsigned columns = 0, left = 0, right = 0;
  int solutions = 0;

  void operator()() {
    std::array<Board, kQueens> next;
    int count = 0;
    for (unsigned free = kRow & ~(columns | left | right); free != 0; free &= free - 1) {
      const unsigned queen = free & -free;
      next[count++] = {columns | queen, (left | queen) << 1, (right | queen) >> 1};
    }
    if (count > 0) Runtime::fork_all(next.data(), count);
    solutions = columns == kRow ? 1 : 0;
    for (int i = 0; i < count; i++) solutions += next[i].solutions;
  }
};

template <class Runtime>
double queens() {
  return bench::time_per_call([] {
    Board<Runtime> board;
    board();
    bench::require(board.solutions == 352, "queens");
  });
}

}  // namespace

int main() {
  bench::print_heading("us per launch and wait", {"Treadle", "oneTBB"});
  bench::print_row("waiting at once", {waiting_at_once<Treadle>, waiting_at_once<Tbb>});
  bench::print_row("run by a worker", {on_a_worker<Treadle>, on_a_worker<Tbb>});
  bench::print_row("a whole tree of 1,024 leaves of 1 us", {tree<Treadle>, tree<Tbb>});
  bench::print_row("fib(20), a task for each call", {fib<Treadle>, fib<Tbb>});
  bench::print_row("9 queens, a task for each move", {queens<Treadle>, queens<Tbb>});
}
