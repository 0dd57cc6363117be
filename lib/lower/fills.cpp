#include "lower/fills.h"

#include <algorithm>

#include "lower/context.h"
#include "lower/interface.h"
#include "support/bytes.h"
#include "support/text.h"

namespace omc::lower {
namespace {

using program::LaunchId;

// A long buffer is filled by several copies of a short constant, so that it does not add its whole size to the file.
// The constant grows beyond kShortConstant only to keep the number of copies at kMostCopies.
constexpr uint64_t kShortConstant = uint64_t{1} << 20;
constexpr uint64_t kMostCopies = 32;

// Zeros of every dtype share one constant.
std::string pattern_of(const Fill& fill) {
  const bool one_byte = fill.element.find_first_not_of(fill.element[0]) == std::string::npos;
  return one_byte ? fill.element.substr(0, 1) : fill.element;
}

uint64_t bytes_of(const graph::Graph& graph, const graph::Node& node, const Fill& fill) {
  return fill.of_workspace ? node.workspaces[fill.port] : graph.tensors[node.outputs[fill.port]].type.bytes();
}

om::TensorDesc describe_bytes(const std::string& name, uint64_t size, uint64_t data_offset = 0) {
  return {.name = name, .type = {DType::Uint8, {static_cast<int64_t>(size)}}, .size = size, .data_offset = data_offset};
}

struct Target {
  program::BufferId buffer;
  uint64_t bytes = 0;  // those to fill
};

// Gives the copy op an output on the same bytes as the port that it fills.
Target add_target(Context& context, graph::NodeId id, const Fill& fill, om::OpId copy) {
  om::Op& op = context.ops[copy];
  Target target;
  if (fill.of_workspace) {
    target.buffer = context.ops.workspace_of(id, fill.port);
    target.bytes = context.draft.program.buffers[target.buffer].size;
    op.outputs.push_back({describe_bytes(op.name, target.bytes)});
  } else {
    // A kernel may add into the padding too, but the caller's buffer for a model output has none.
    const Place& place = context.storage.places[context.graph.nodes[id].outputs[fill.port]];
    const bool is_callers = context.draft.program.buffers[place.buffer].kind == program::BufferKind::Output;
    target = {place.buffer, is_callers ? place.bytes : place.padded};
    op.outputs.push_back({describe_bytes(op.name, target.bytes)});
    op.outputs[0].desc.size = place.padded;
    op.outputs[0].desc.zero_copy = is_callers;
  }
  context.draft.bindings.push_back({copy, program::PortKind::Output, 0, target.buffer});
  return target;
}

// Makes a launch run after `earlier`, and on its stream unless it has been given another.
void chain(program::Launch& launch, LaunchId earlier) {
  launch.dependencies.push_back({earlier, om::Reason::Control});
  if (!launch.pin && !launch.same_stream_as) launch.same_stream_as = earlier;
}

// Adds the copy op's launches after `previous`, and returns the last.
LaunchId add_copies(Context& context, graph::NodeId id, om::OpId copy, Target target, LaunchId previous) {
  const graph::Node& node = context.graph.nodes[id];
  const uint64_t step = context.ops[copy].inputs[0].desc.size;
  for (uint64_t done = 0; done < target.bytes; done += step) {
    const uint64_t count = std::min(step, target.bytes - done);
    const LaunchId added =
        context.launches.add({.type = om::TaskType::MemcpyAsync, .op = copy, .copy = om::CopyTask{.count = count}},
                             next_copy_info(context.ops[copy], count, context.soc));
    context.launches.newest().pin = context.launches.pin_of_label(node.stream);
    context.launches.use(target.buffer);
    if (previous) {
      chain(context.launches.newest(), previous);
    } else {
      // The first copy waits for all that the node waits for. If it ran sooner, the buffer would take memory sooner.
      for (const graph::TensorId input : node.inputs) {
        if (input) context.launches.follow_writers(input);
      }
      context.launches.follow_after(id);
    }
    previous = added;
  }
  return previous;
}

}  // namespace

FillWriter::FillWriter(const graph::Graph& graph, const Soc& soc, Weights& weights) {
  for (const graph::Node& node : graph.nodes) {
    for (const Fill& fill : node.fills) {
      const uint64_t data = bytes_of(graph, node, fill);
      if (data == 0) continue;
      const uint64_t bytes = round_up(fill.of_workspace ? data : padded_size(data, soc), kBlockAlignment);
      const uint64_t long_constant = round_up(bytes / kMostCopies, kShortConstant);
      const uint64_t size = std::min({bytes, std::max(kShortConstant, long_constant), kMostBytesPerCopy});
      Constant& constant = constants_[pattern_of(fill)];
      constant.size = std::max(constant.size, size);
    }
  }
  for (auto& [pattern, constant] : constants_) {
    constant.offset = weights.size;
    weights.pieces.push_back({constant.offset, Blob::repeated(pattern, constant.size)});
    weights.size += constant.size;
  }
}

om::OpId FillWriter::add_copy_op(Context& context, const graph::Node& node, const Fill& fill) {
  OpBuilder& ops = context.ops;
  Constant& constant = constants_.at(pattern_of(fill));
  if (!constant.op) {
    constant.op = ops.add_op("fill_" + to_hex(pattern_of(fill)), om::op_type::kConst);
    ops[constant.op].outputs.push_back({describe_bytes(ops[constant.op].name, constant.size, constant.offset)});
    ops[constant.op].serves_fill = true;
  }
  const om::OpId copy = ops.add_op(
      fmt::format("{}_fill_{}{}", ops.name_for(node), fill.of_workspace ? "ws" : "o", fill.port), om::op_type::kCopy);
  ops[copy].inputs.push_back({constant.op, 0, ops[constant.op].outputs[0].desc, constant.offset, true});
  ops[copy].serves_fill = true;
  return copy;
}

FillWriter::Added FillWriter::add_node(Context& context, graph::NodeId id) {
  const graph::Node& node = context.graph.nodes[id];
  // The copy ops stand before the node's, which has a control edge from each.
  std::vector<std::pair<om::OpId, const Fill*>> copies;
  for (const Fill& fill : node.fills) {
    if (bytes_of(context.graph, node, fill) > 0) copies.emplace_back(add_copy_op(context, node, fill), &fill);
  }
  const om::OpId op = context.ops.add_node(id);
  context.ops[op].fills = node.fills;
  LaunchId filled;
  for (const auto& [copy, fill] : copies) {
    context.ops[op].control_inputs.push_back(copy);
    filled = add_copies(context, id, copy, add_target(context, id, *fill, copy), filled);
  }
  return {op, filled};
}

void follow_fills(program::Program& program, LaunchId last_copy) {
  if (!last_copy) return;
  for (size_t at = last_copy.index() + 1; at < program.launches.size(); ++at)
    chain(program.launches[LaunchId(at)], last_copy);
}

}  // namespace omc::lower
