// Graphs that are built once and run many times.

#include <cmath>
#include <deque>
#include <random>

#include "scenario.hpp"

#if defined(USE_TBB)
#include <oneapi/tbb/flow_graph.h>

#include "for_range.hpp"
#elif defined(USE_TASKFLOW)
#include <taskflow/taskflow.hpp>
#else
#include <treadle.hpp>

#include "for_range.hpp"
#endif

namespace manycore {
namespace {

struct Node {
  int64_t nanoseconds;
  std::vector<int> predecessors;  // They come earlier.
};

// Only the first node has no predecessor.
using Shape = std::vector<Node>;

[[noreturn]] void measure(const std::function<void()>& run) {
#if !defined(USE_TASKFLOW)  // Its executor has started them.
  start_threads();
#endif
  // A runtime may learn from its first runs.
  for (int i = 0; i < 3; i++) run();
  report(2, 1, run);
}

void measure(const Shape& shape) {
#if defined(USE_TBB)
  using tbb::flow::continue_msg;
  tbb::flow::graph graph;
  std::deque<tbb::flow::continue_node<continue_msg>> nodes;
  for (const Node& node : shape) {
    nodes.emplace_back(graph, [time = node.nanoseconds](const continue_msg&) { work(time); });
    for (const int source : node.predecessors) tbb::flow::make_edge(nodes[source], nodes.back());
  }
  measure([&] {
    nodes.front().try_put({});
    graph.wait_for_all();
  });
#elif defined(USE_TASKFLOW)
  tf::Executor executor;
  tf::Taskflow graph;
  std::vector<tf::Task> nodes;
  for (const Node& node : shape) {
    nodes.push_back(graph.emplace([time = node.nanoseconds] { work(time); }));
    for (const int source : node.predecessors) nodes[source].precede(nodes.back());
  }
  measure([&] { executor.run(graph).wait(); });
#else
  treadle::Graph graph;
  for (const Node& node : shape) {
    const treadle::NodeId id = graph.add("", {}, {}, [time = node.nanoseconds] { work(time); });
    for (const int source : node.predecessors) graph.add_edge(source, id);
  }
  measure([&] { graph.run(); });
#endif
}

// A fan, out and in.
template <int kMicroseconds>
void wide() {
  Shape shape(1);
  Node last{};
  for (int node = 1; node <= 16 * cores; node++) {
    shape.push_back({kMicroseconds * int64_t{1'000}, {0}});
    last.predecessors.push_back(node);
  }
  shape.push_back(last);
  measure(shape);
}

// Layers with a node for each core, which waits for the three nearest of the layer before.
template <int kMicroseconds>
void deep() {
  Shape shape(1);
  for (int layer = 0; layer < 16; layer++) {
    for (int column = 0; column < cores; column++) {
      std::vector<int> above;
      for (int near = std::max(0, column - 1); near < std::min(cores, column + 2); near++) {
        above.push_back(1 + (layer - 1) * cores + near);
      }
      shape.push_back({kMicroseconds * int64_t{1'000}, layer == 0 ? std::vector<int>{0} : above});
    }
  }
  measure(shape);
}

// Nodes of 1 to 100 us, evenly on a logarithmic scale. Each waits for two at random of the eight a
// core before it, so the longest path is about as long as a core's share of the work.
void irregular() {
  std::mt19937 random(1);
  Shape shape(1);
  for (int node = 1; node <= 32 * cores; node++) {
    const auto recent = [&] {
      return std::max(0, node - 1 - static_cast<int>(random() % (8 * cores)));
    };
    const int first = recent(), second = recent();
    const double time = 1'000 * std::pow(100, static_cast<double>(random() % 1'000) / 1'000);
    shape.push_back({std::llround(time), {first}});
    if (second != first) shape.back().predecessors.push_back(second);
  }
  measure(shape);
}

const Scenarios kScenarios = {{"wide1", wide<1>},      {"wide10", wide<10>}, {"wide100", wide<100>},
                              {"deep1", deep<1>},      {"deep10", deep<10>}, {"deep100", deep<100>},
                              {"irregular", irregular}};

}  // namespace
}  // namespace manycore

int main(int count, char** words) { return manycore::run(manycore::kScenarios, count, words); }
