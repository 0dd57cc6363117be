#include "random_graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "support/random.h"

namespace omc::test {
namespace {

using graph::NodeId;
using graph::TensorId;

// A tensor that later nodes may read.
struct Value {
  TensorId tensor;
  TensorId origin;
  uint64_t offset = 0;
  uint64_t bytes = 0;
  bool constant = false;
};

class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(seed), labelled_(random_.percent(40)), scopes_(random_.below(5)) {}

  graph::Graph run(uint32_t nodes, const Path& early_source) && {
    graph_.name = "random";
    graph_.kernels["early"].source = early_source;
    for (uint32_t scope = 0; scope < scopes_; ++scope) {
      const bool aclgraph = random_.percent(50);
      const char* fusion = labelled_ ? "stream-fusion=1" : "";
      const char* strict = !aclgraph && random_.percent(20) ? "strict-scope-check=bypass" : "";
      graph_.super_kernels[fmt::format("s{}", scope)] = {
          fmt::format("early-start={}:{}:{}", random_.below(2), fusion, strict), aclgraph};
    }
    for (int count = 0; count < 3; ++count) {
      graph_.inputs.push_back(add_value(size()));
      graph_.constants.push_back({add_value(512), Blob::repeated(random_.percent(50) ? "a" : "b", 512)});
      live_.back().constant = true;
    }
    for (uint32_t count = 0; count < nodes; ++count) add_node();
    for (uint32_t count = random_.between(1, 4); count > 0; --count) graph_.outputs.push_back(pick().tensor);
    shuffle();
    return std::move(graph_);
  }

 private:
  uint64_t size() { return random_.percent(3) ? 0 : uint64_t{4} * random_.between(1, 600); }

  // Mostly a recent one, which makes paths long.
  Value pick() {
    const size_t window = random_.percent(70) ? std::min<size_t>(live_.size(), 5) : live_.size();
    return live_[live_.size() - 1 - random_.below(window)];
  }

  TensorId add_value(uint64_t bytes) {
    const TensorId id =
        graph_.tensors.add({fmt::format("t{}", graph_.tensors.size()), {DType::Uint8, {static_cast<int64_t>(bytes)}}});
    live_.push_back({id, id, 0, bytes});
    return id;
  }

  void add_node() {
    graph::Node node{.name = fmt::format("n{}", graph_.nodes.size()), .op = "Op"};
    if (!graph_.nodes.empty() && random_.percent(20)) node.after.emplace_back(random_.below(graph_.nodes.size()));
    if (scopes_ > 0 && random_.percent(70)) {
      node.super_kernel = fmt::format("s{}", (graph_.nodes.size() / 8 + (random_.percent(20) ? 1 : 0)) % scopes_);
    }
    if (random_.percent(20)) {
      make_view(node);
    } else {
      make_work(node);
    }
    graph_.nodes.push_back(std::move(node));
  }

  void make_view(graph::Node& node) {
    const Value input = pick();
    const bool whole = random_.percent(40);
    node.view = true;
    node.view_offset = whole ? 0 : random_.below(input.bytes / 2 + 1);
    node.inputs = {input.tensor};
    const uint64_t bytes = whole ? input.bytes : random_.below(input.bytes - node.view_offset + 1);
    node.outputs = {add_value(bytes)};
    live_.back() = {node.outputs[0], input.origin, input.offset + node.view_offset, bytes, input.constant};
  }

  void make_work(graph::Node& node) {
    const Value first = pick();
    node.inputs = {first.tensor};
    for (uint32_t count = random_.below(3); count > 0; --count) {
      node.inputs.push_back(random_.percent(10) ? TensorId() : pick().tensor);
    }
    if (!first.constant && random_.percent(15)) {
      node.alias = {{0, 0}};
      std::erase_if(live_, [&](const Value& other) {
        return other.origin == first.origin && other.offset < first.offset + first.bytes &&
               first.offset < other.offset + other.bytes;
      });
    } else if (random_.percent(40)) {
      node.in_place = {{0, 0}};
    }
    node.outputs = {add_value(node.alias.empty() && node.in_place.empty() ? size() : first.bytes)};
    if (random_.percent(20)) node.outputs.push_back(add_value(size()));
    for (uint32_t count = random_.below(3); count > 0; --count) node.workspaces.push_back(size());
    if (labelled_ && random_.percent(30)) node.stream = fmt::format("label{}", random_.below(3));
    node.fusable = !random_.percent(5);
    if (random_.percent(20)) return make_launches(node);
    node.call = call();
    node.call.kernel = random_.percent(60) ? "early" : "plain";
    if (random_.percent(30)) node.call.tiling = std::string(8, static_cast<char>(random_.below(3)));
  }

  graph::KernelCall call() {
    return {.core = static_cast<Core>(random_.below(3)),
            .block_dim = random_.between(1, 7),
            .cost_us = random_.between(1, 40)};
  }

  // Each launch follows the last writer of what it touches and, if it writes, the readers since.
  void make_launches(graph::Node& node) {
    const size_t count = random_.between(1, 7);
    const size_t on_main = random_.below(count);
    const size_t connected = node.inputs.size() - std::count(node.inputs.begin(), node.inputs.end(), TensorId());
    std::vector<std::vector<uint32_t>> since_write(node.outputs.size() + node.workspaces.size());  // writer first
    for (uint32_t at = 0; at < count; ++at) {
      graph::DeclaredLaunch launch{.name = fmt::format("l{}", at), .call = call()};
      if (at != on_main && random_.percent(65)) launch.attached_stream = fmt::format("key{}", random_.below(3));
      std::set<uint32_t> after;
      if (at > 0 && (!node.alias.empty() || random_.percent(30))) after.insert(at - 1);
      std::string args = "{#1}";
      for (size_t input = 0; input < connected; ++input) {
        if (random_.percent(50)) args += fmt::format("{{i_instance{}*}}", input);
      }
      for (uint32_t slot = 0; slot < since_write.size(); ++slot) {
        std::vector<uint32_t>& users = since_write[slot];
        const bool is_output = slot < node.outputs.size();
        if (!(is_output && users.empty() && at + 1 == count) && random_.percent(55)) continue;
        const uint32_t index = is_output ? slot : slot - node.outputs.size();
        args += fmt::format("{{{}{}*}}", is_output ? "o_instance" : "ws", index);
        if (!users.empty() && random_.percent(50)) {
          (is_output ? launch.read_only_outputs : launch.read_only_workspaces).push_back(index);
          after.insert(users.front());
        } else {
          after.insert(users.begin(), users.end());
          users.clear();
        }
        users.push_back(at);
      }
      launch.call.args = args;
      launch.after.assign(after.begin(), after.end());
      node.launches.push_back(std::move(launch));
    }
  }

  // Sorting then restores only the graph's own edges, so an alias may come before a reader that it must follow.
  void shuffle() {
    std::vector<uint32_t> place(graph_.nodes.size());
    for (uint32_t at = 0; at < place.size(); ++at) {
      place[at] = at;
      std::swap(place[at], place[random_.below(at + 1)]);
    }
    IdVector<NodeId, graph::Node> shuffled(place.size());
    for (const NodeId id : graph_.nodes.ids()) {
      for (NodeId& earlier : graph_.nodes[id].after) earlier = NodeId(place[earlier.index()]);
      shuffled[NodeId(place[id.index()])] = std::move(graph_.nodes[id]);
    }
    graph_.nodes = std::move(shuffled);
  }

  Random random_;
  bool labelled_;
  uint32_t scopes_;
  graph::Graph graph_;
  std::vector<Value> live_;
};

}  // namespace

graph::Graph random_graph(uint64_t seed, uint32_t nodes, const Path& early_source) {
  return Generator(seed).run(nodes, early_source);
}

}  // namespace omc::test
