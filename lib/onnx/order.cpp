#include "onnx/order.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "support/error.h"
#include "support/id.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::onnx_import {
namespace {

using Producers = std::unordered_map<std::string_view, size_t>;  // for each tensor, the position of its node
using NameList = std::vector<std::string_view>;

template <typename Visit>
void for_each_body(const std::vector<Attribute>& attrs, const Visit& visit) {
  for (const Attribute& attr : attrs) {
    if (const auto* body = std::get_if<Attribute::BodyPtr>(&attr.value)) visit(**body);
  }
}

// Its inputs, and what its branches take from the graphs around them.
void add_names_read(const Node& node, NameList& names) {
  names.insert(names.end(), node.inputs.begin(), node.inputs.end());
  for_each_body(node.attrs, [&](const Body& body) {
    NameList read;
    std::unordered_set<std::string_view> own;
    for (const ValueInfo& input : body.inputs) own.insert(input.name);
    for (const StoredTensor& tensor : body.initializers) own.insert(tensor.name);
    for (const ValueInfo& output : body.outputs) read.push_back(output.name);
    for (const Node& inner : body.nodes) {
      own.insert(inner.outputs.begin(), inner.outputs.end());
      add_names_read(inner, read);
    }
    std::copy_if(read.begin(), read.end(), std::back_inserter(names), [&](auto name) { return !own.contains(name); });
  });
}

// Inputs and initializers have the position after the last node.
Producers producers_of(const Body& body) {
  Producers producers(body.nodes.size() + body.initializers.size());
  const auto define = [&](const std::string& name, size_t position) {
    if (name.empty()) return;
    if (!producers.emplace(name, position).second) {
      fail("tensor {} is defined twice; each tensor needs a name of its own", quote(name));
    }
  };
  for (const ValueInfo& input : body.inputs) define(input.name, body.nodes.size());
  for (const StoredTensor& tensor : body.initializers) define(tensor.name, body.nodes.size());
  for (size_t i = 0; i < body.nodes.size(); ++i) {
    for (const std::string& output : body.nodes[i].outputs) define(output, i);
  }
  return producers;
}

// Depth first, with a stack of its own. Linear in nodes and inputs.
class Walk {
 public:
  explicit Walk(const Body& body) : body_(body), producers_(producers_of(body)), sources_(body.nodes.size()) {
    NameList names;
    for (size_t i = 0; i < body.nodes.size(); ++i) {
      names.clear();
      add_names_read(body.nodes[i], names);
      sources_[i] = nodes_giving(names);
    }
  }

  std::vector<uint32_t> nodes_giving(const NameList& names) const {
    std::vector<uint32_t> nodes;
    for (const std::string_view name : names) {
      const auto found = producers_.find(name);
      if (found != producers_.end() && found->second < body_.nodes.size()) nodes.push_back(found->second);
    }
    return nodes;
  }

  // `roots` and all that they depend on, each after its sources.
  std::vector<uint32_t> from(const std::vector<uint32_t>& roots) const {
    enum class State : uint8_t { New, Open, Done };
    std::vector<State> states(sources_.size(), State::New);
    std::vector<uint32_t> order;
    std::vector<Frame> stack;
    const auto enter = [&](uint32_t node) {
      if (states[node] == State::Open) fail_cycle(stack, node);
      if (states[node] == State::Done) return;
      states[node] = State::Open;
      stack.push_back({node});
    };
    for (const uint32_t root : roots) {
      for (enter(root); !stack.empty();) {
        Frame& top = stack.back();
        if (top.next < sources_[top.node].size()) {
          enter(sources_[top.node][top.next++]);
        } else {
          states[top.node] = State::Done;
          order.push_back(top.node);
          stack.pop_back();
        }
      }
    }
    return order;
  }

 private:
  struct Frame {
    uint32_t node;
    size_t next = 0;
  };

  [[noreturn]] void fail_cycle(const std::vector<Frame>& stack, uint32_t first) const {
    constexpr size_t kMostShown = 20;
    std::vector<std::string> names{quote(body_.nodes[first].name)};
    for (auto frame = stack.rbegin(); frame->node != first; ++frame)
      names.push_back(quote(body_.nodes[frame->node].name));
    fail("its nodes form a cycle: {} -> {}", join(shortened(names, kMostShown), " -> "), names[0]);
  }

  const Body& body_;
  Producers producers_;
  std::vector<std::vector<uint32_t>> sources_;
};

// Counts both branches of an If, so it is an upper bound.
class InlinedSize {
 public:
  explicit InlinedSize(const Model& model) : model_(model) {}

  struct Size {
    uint64_t nodes = 0;
    uint64_t name_bytes = 0;
    size_t depth = 0;
  };

  Size of(const Body& body, size_t depth) {
    const auto known = sizes_.find(&body);
    if (depth + (known != sizes_.end() ? known->second.depth : 0) > limits::kNesting) {
      fail("its functions call themselves, or they and its branches nest more than {} deep", limits::kNesting);
    }
    if (known != sizes_.end()) return known->second;
    Size size{body.nodes.size()};
    for (const Node& node : body.nodes) {
      const auto add = [&](const Body& inner) {
        const Size more = of(inner, depth + 1);
        size.nodes += more.nodes;
        size.name_bytes += more.name_bytes + more.nodes * node.name.size();  // the node's name is their prefix
        size.depth = std::max(size.depth, more.depth + 1);
      };
      for_each_body(node.attrs, add);
      if (const Function* function = model_.function_of(node)) add(function->body);
      size.name_bytes += node.name.size();
      for (const std::string& output : node.outputs) size.name_bytes += output.size();
      if (size.nodes > limits::kNodes || size.name_bytes > limits::kTextFileBytes) {
        fail("with its functions inlined it has more than {} nodes, or more than {} of names", limits::kNodes,
             byte_size(limits::kTextFileBytes));
      }
    }
    return sizes_[&body] = size;
  }

 private:
  const Model& model_;
  std::map<const Body*, Size> sizes_;
};

}  // namespace

std::vector<const Node*> needed_nodes(const Body& body, const std::vector<ValueInfo>& outputs) {
  const Walk walk(body);
  NameList names;
  for (const ValueInfo& output : outputs) names.push_back(output.name);
  std::vector<uint32_t> needed = walk.from(walk.nodes_giving(names));
  std::sort(needed.begin(), needed.end());
  std::vector<const Node*> nodes;
  for (const uint32_t position : walk.from(needed)) nodes.push_back(&body.nodes[position]);
  return nodes;
}

void check_inlined_size(const Model& model) { InlinedSize(model).of(model.graph, 0); }

}  // namespace omc::onnx_import
