// What an empty elastic scope costs. benches/serve/overhead.py has Python's, and the hooks.
#include <treadle.hpp>

#include "harness.hpp"

int main() {
  const auto scope = [] { const treadle::Elastic scope; };
  bench::print_heading("us", {"a scope"});
  bench::print_row("back to back", {[=] { return bench::time_per_call(scope); }});
}
