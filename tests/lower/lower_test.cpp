#include "lower/lower.h"

#include <algorithm>
#include <catch2/catch.hpp>

#include "analysis/compiled.h"
#include "lower/weights.h"

namespace omc::lower {
namespace {

using program::BufferKind;
using program::Draft;
using program::LaunchId;

// A node with one uint8 output, named like it.
std::string node(std::string_view name, std::string_view inputs, std::string_view fields = "", uint64_t bytes = 64) {
  return fmt::format(
      R"({{"name": "{0}", "op": "Op", "inputs": [{1}], "outputs": [{{"name": "{0}", "dtype": "uint8", "shape": [{2}]}}])"
      "{3}{4}}}",
      name, inputs, bytes, fields.empty() ? "" : ", ", fields);
}

// The graph has the one input `x`.
Draft draft_of(const std::vector<std::string>& nodes, std::string_view outputs, uint64_t input_bytes = 64) {
  std::string list;
  for (const std::string& text : nodes) list += (list.empty() ? "" : ",") + text;
  const Soc& soc = soc_named(kDefaultSoc);
  Diagnostics diagnostics;
  const std::string text = fmt::format(
      R"({{"omc_graph": 1, "inputs": [{{"name": "x", "dtype": "uint8", "shape": [{}]}}], "nodes": [{}], "outputs": [{}]}})",
      input_bytes, list, outputs);
  return lower(test::described(text), soc, diagnostics);
}

const om::Op& op_named(const Draft& draft, std::string_view name) {
  const auto found =
      std::find_if(draft.model.ops.begin(), draft.model.ops.end(), [&](const om::Op& op) { return op.name == name; });
  REQUIRE(found != draft.model.ops.end());
  return *found;
}

const program::Buffer& output_buffer(const Draft& draft, std::string_view name) {
  const auto found = std::find_if(draft.bindings.begin(), draft.bindings.end(), [&](const program::Binding& binding) {
    return binding.kind == program::PortKind::Output && draft.model.ops[binding.op].name == name;
  });
  REQUIRE(found != draft.bindings.end());
  return draft.program.buffers[found->buffer];
}

// "a, b(a:data)": each launch's op, with those it depends on.
std::string edges(const Draft& draft) {
  const auto name = [&](LaunchId id) { return draft.model.ops[draft.tasks[id][0].op].name; };
  std::string text;
  for (const LaunchId id : draft.program.launches.ids()) {
    text += (text.empty() ? "" : ", ") + name(id);
    for (const program::Dependency& dependency : draft.program.launches[id].dependencies) {
      text += fmt::format("({}:{})", name(dependency.on), name_of(dependency.reason));
    }
  }
  return text;
}

constexpr std::string_view kView = R"("view": true)";
constexpr std::string_view kUpperHalf = R"("view": true, "view_offset": 32)";
constexpr std::string_view kAlias = R"("alias": [[0, 0]])";
constexpr std::string_view kInPlace = R"("in_place": [[0, 0]])";

TEST_CASE("a view's readers follow its writer and the `after` of every view on the way") {
  const Draft draft =
      draft_of({node("a", R"("x")"), node("gate", R"("x")"),
                node("v", R"("a")", R"("view": true, "view_offset": 8, "after": ["gate"])", 56),
                node("w", R"("v")", kUpperHalf, 8), node("b", R"("w")"), node("c", R"("x")", R"("after": ["w"])")},
               R"("b")");
  CHECK(edges(draft) == "a, gate, b(a:data)(gate:control), c(a:control)(gate:control)");
  CHECK(op_named(draft, "b").inputs[0].offset == 40);
  CHECK(op_named(draft, "b").inputs[0].desc.size == 56);  // what is left of the 96 bytes of `a`
}

TEST_CASE("an alias moves behind the readers of its bytes, and of no others") {
  const Draft draft = draft_of(
      {node("low", R"("x")", kView, 32), node("high", R"("x")", kUpperHalf, 32), node("update", R"("low")", kAlias, 32),
       node("whole", R"("x")"), node("other", R"("high")"), node("next", R"("update")")},
      R"("next")");
  CHECK(edges(draft) == "whole, update(whole:memory), other, next(update:data)");
  CHECK(&output_buffer(draft, "update") == &output_buffer(draft, "x"));
}

TEST_CASE("in place is offered only where nothing can go wrong") {
  const auto offers = [](std::vector<std::string> nodes) {
    nodes.push_back(node("a", R"("x")"));
    nodes.push_back(node("end", R"("b")"));
    return draft_of(nodes, R"("end")").program.in_place.size();
  };
  CHECK(offers({node("b", R"("a")", kInPlace)}) == 1);
  CHECK(offers({node("v", R"("a")", kView, 32), node("b", R"("v")", kInPlace, 32)}) == 1);
  CHECK(offers({node("b", R"("a", "a")", R"("in_place": [[0, 0], [0, 1]])")}) == 1);
  CHECK(offers({node("b", R"("a", "a")", kInPlace)}) == 0);
  CHECK(offers({node("b", R"("x")", kInPlace)}) == 0);
  CHECK(offers({node("v", R"("x")", kView), node("b", R"("v")", kInPlace)}) == 0);
  CHECK(offers({node("v", R"("a")", kUpperHalf, 32), node("b", R"("v")", kInPlace, 32)}) == 0);
  CHECK(offers({node("v", R"("a")", kUpperHalf, 32), node("b", R"("a", "v")", kInPlace)}) == 0);
  CHECK(offers({node("b", R"("a")", R"("in_place": [[0, 0]], "super_kernel": "s")")}) == 0);
  CHECK(draft_of({node("a", R"("x")"), node("b", R"("a")", kInPlace)}, R"("b")").program.in_place.empty());
}

TEST_CASE("an output is zero-copy only if it fills its buffer") {
  const std::vector nodes{node("a", R"("x")"), node("whole", R"("a")", kView), node("low", R"("a")", kView, 32),
                          node("high", R"("a")", kUpperHalf, 32)};
  const Draft whole = draft_of(nodes, R"("whole")");
  CHECK(output_buffer(whole, "a").kind == BufferKind::Output);
  CHECK(op_named(whole, "whole").outputs[0].desc.zero_copy);
  const Draft halves = draft_of(nodes, R"("low", "high")");
  CHECK(output_buffer(halves, "a").kind == BufferKind::Retained);
  CHECK(!op_named(halves, "low").outputs[0].desc.zero_copy);
  CHECK(edges(halves) == "a");

  CHECK(edges(draft_of(nodes, R"("whole", "a")")) == "a, whole_copy_0(a:data)");
  CHECK(edges(draft_of(nodes, R"("high", "whole")")) == "a, high_copy_0(a:data)");
  CHECK(edges(draft_of(nodes, R"("a", "a", "x")")) == "a, a_copy_1(a:data), x_copy_2");
  CHECK(edges(draft_of({node("cache", R"("x")", kAlias)}, R"("cache")")) == "cache");
}

TEST_CASE("a copy takes a task per 2 GiB, and none for no bytes") {
  const Draft large = draft_of({}, R"("x")", (uint64_t{4} << 30) + 1);
  REQUIRE(large.tasks.size() == 3);
  CHECK(large.tasks.front()[0].copy->count == uint64_t{2} << 30);
  CHECK(large.tasks.back()[0].copy->count == 1);
  CHECK(draft_of({}, R"("x")", 0).tasks.empty());
}

TEST_CASE("a node gives up its name only to a graph input") {
  const std::string first = R"({"name": "x", "op": "Op", "inputs": ["x"]})";
  const Draft draft = draft_of({first, node("x_1", R"("x")"), node("Node_Output", R"("x")")}, R"("x_1")");
  CHECK(op_named(draft, "x").type == "Data");
  CHECK(op_named(draft, "x_2").type == "Op");
  CHECK(op_named(draft, "Node_Output_1").type == "NetOutput");
}

TEST_CASE("400 launches on two streams give edges in proportion") {
  std::string launches;
  for (int at = 0; at < 400; ++at) {
    launches += fmt::format(R"({}{{"args": "{{i_instance0*}}{{o_instance0*}}"{}}})", at == 0 ? "" : ",",
                            at % 2 == 0 ? "" : R"(, "attached_stream": "side")");
  }
  const std::string fields = fmt::format(R"("launches": [{}])", launches);
  const Draft draft =
      draft_of({node("a", R"("x")", fields), node("b", R"("a")", fields + R"(, "after": ["a"])")}, R"("b")");
  size_t count = 0;
  for (const program::Launch& launch : draft.program.launches) count += launch.dependencies.size();
  CHECK(count == 2 * 398 + 2 * 400);  // stream order in both nodes; the last writer on each stream for each reader
}

TEST_CASE("equal weights are stored once, however little they differ from others") {
  const std::string zeros(4000, '\0');
  std::string almost = zeros;
  almost[1000] = 1;  // outside the sample
  graph::Graph graph;
  for (const Blob& data : {Blob(zeros), Blob(almost), Blob::repeated(std::string(1, '\0'), 4000), Blob(almost),
                           Blob(std::string()), Blob("short"), Blob("unused")}) {
    graph.constants.push_back({graph.tensors.add({}), data});
    graph.outputs.push_back(graph.constants.back().tensor);
  }
  graph.outputs.pop_back();
  const Weights weights = place_weights(graph, soc_named(kDefaultSoc));
  std::vector<uint64_t> offsets;
  for (const PlacedConstant& constant : weights.constants) offsets.push_back(constant.offset);
  CHECK(offsets == std::vector<uint64_t>{512, 4608, 512, 4608, 0, 8704});
  CHECK(weights.pieces.size() == 3);
  CHECK(weights.size == 9216);
}

}  // namespace
}  // namespace omc::lower
