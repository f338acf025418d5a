// Counts, limits and hooks.

#include <atomic>
#include <cstring>
#include <memory>
#include <string>
#include <treadle.hpp>
#include <utility>

#include "check.hpp"

namespace {

void refusals_throw_and_change_nothing() {
  treadle::set_num_threads(4);
  treadle::set_num_interop_threads(3);
  constexpr treadle_status kInvalid = TREADLE_ERROR_INVALID_ARGUMENT;
  CHECK(error_from([] { treadle::set_num_threads(0); }) == kInvalid);
  CHECK(error_from([] { treadle::set_num_interop_threads(TREADLE_MAX_THREADS + 1); }) == kInvalid);
  CHECK(error_from([] { treadle::set_backend("no such backend"); }) == kInvalid);
  CHECK(error_from([] { const treadle::ThreadLimit limit(-1); }) == kInvalid);
  CHECK(error_from([] { treadle::launch_future(treadle::shutdown).get(); }) ==
        TREADLE_ERROR_INVALID_STATE);
  CHECK(treadle::get_num_threads() == 4 && treadle::get_num_interop_threads() == 3);
}

void limits_nest_and_unwind() {
  {
    const treadle::ThreadLimit outer(3);
    const auto throws_its_count = [] {
      const treadle::ThreadLimit inner(2);
      throw Boom{treadle::get_num_threads()};
    };
    CHECK(boom_from(throws_its_count) == 2 && treadle::get_num_threads() == 3);
  }
  CHECK(treadle::get_num_threads() == 4);
}

void an_elastic_scope_unwinds() {
  const int beyond_the_cores = TREADLE_MAX_THREADS;
  treadle::set_num_threads(beyond_the_cores);
  const auto throws_its_count = [] {
    const treadle::Elastic scope;
    throw Boom{treadle::get_num_threads()};
  };
  CHECK(boom_from(throws_its_count) <= treadle::get_default_num_threads());
  CHECK(treadle::get_num_threads() == beyond_the_cores);
  treadle::set_num_threads(4);
}

template <class State>
State& local() {
  thread_local State state{};
  return state;
}

template <class State>
void set_local(const State& state) {
  local<State>() = state;
}

/// How many of a team's three members see `state`. A team is sure to involve other threads.
template <class State>
int members_that_see(const State& state) {
  std::atomic<int> count{0};
  treadle::team_run(3, [&](treadle::Team&) { count += local<State>() == state ? 1 : 0; });
  return count;
}

template <class State>
void expect_carried(const State& state) {
  set_local(state);
  treadle::Hooks kept;
  {
    auto hooks = treadle::Hooks::carry<local<State>, set_local<State>>();
    CHECK(members_that_see(state) == 3);
    kept = std::move(hooks);
  }
  CHECK(members_that_see(state) == 3);
  kept = treadle::Hooks();
  CHECK(members_that_see(state) == 1);
  set_local(State());
}

void hooks_carry_state_while_they_live() {
  expect_carried(true);
  const auto boxed = std::make_shared<int>();
  expect_carried(boxed);
  treadle::shutdown();
  CHECK(boxed.use_count() == 1);
}

std::atomic<int> starts{0};
std::atomic<int> exits{0};
void count_start() { ++starts; }
void count_exit() { ++exits; }

void hooks_see_workers_start_and_exit() {
  const auto both = treadle::Hooks::on_workers<count_start, count_exit>();
  const auto start_only = treadle::Hooks::on_workers<count_start>();
  treadle::team_run(3, [](treadle::Team&) {});
  treadle::shutdown();
  CHECK(exits >= 2 && starts == 2 * exits);
}

void a_callable_lends_its_threads() {
  int loans = 0;
  const auto pool = [&loans](const treadle_loan& loan) {
    ++loans;
    loan.help(&loan, 0);
  };
  treadle::set_host_backend("a lambda", pool);
  CHECK(treadle::get_parallel_info().find("a lambda") != std::string::npos);
  int64_t items = 0;
  treadle::parallel_for(0, 10, 1, [&](int64_t begin, int64_t end) { items += end - begin; });
  CHECK(items == 10 && loans == (treadle::get_default_num_threads() > 1 ? 1 : 0));
  treadle::set_backend("native");
}

void descriptions_are_whole() {
  treadle::set_backend("serial");
  const std::string info = treadle::get_parallel_info();
  CHECK(info.find("SERIAL") != std::string::npos);
  CHECK(std::strlen(info.c_str()) == info.size());
  CHECK(info.size() == treadle_get_parallel_info(nullptr, 0));
  CHECK(std::string(treadle::version()) == TREADLE_VERSION);
}

}  // namespace

int main() {
  refusals_throw_and_change_nothing();
  limits_nest_and_unwind();
  an_elastic_scope_unwinds();
  hooks_carry_state_while_they_live();
  hooks_see_workers_start_and_exit();
  a_callable_lends_its_threads();
  descriptions_are_whole();
}
