#include "lower/interface.h"

#include "lower/opaque.h"
#include "support/bytes.h"
#include "support/text.h"

namespace omc::lower {
namespace {

using graph::TensorId;
using program::BufferKind;

// The copies of one op run one after the other. `node` is none for the copy of a graph output.
void add_copy_tasks(Context& context, om::OpId op, TensorId tensor, const Place& place, graph::NodeId node) {
  program::LaunchId previous;
  for (uint64_t done = 0; done < place.bytes; done += kMostBytesPerCopy) {
    const uint64_t count = std::min(kMostBytesPerCopy, place.bytes - done);
    const program::LaunchId launch =
        context.launches.add({.type = om::TaskType::MemcpyAsync, .op = op, .copy = om::CopyTask{.count = count}},
                             next_copy_info(context.ops[op], count, context.soc));
    if (previous) context.launches.follow(previous, om::Reason::Declared);
    context.launches.newest().same_stream_as = std::exchange(previous, launch);
    if (node) context.launches.follow_after(node);
    context.launches.read(tensor);
    context.launches.use(place.buffer);
  }
}

// A compiled model's outputs have names such as "Conv_56:0:output1" already, by which its callers find them.
std::string output_name(const graph::Graph& graph, const om::Op& producer, uint32_t port, const std::string& tensor) {
  const std::vector<std::string_view> fields = split(tensor, ':');
  const bool is_complete = graph.opaque_file && fields.size() >= 2 && parse_unsigned(fields[1]);
  return is_complete ? tensor : fmt::format("{}:{}:{}", producer.name, port, tensor);
}

Result add_copy(Context& context, TensorId tensor, size_t position) {
  Place place = context.storage.places[tensor];
  place.offset = 0;
  place.padded = padded_size(place.bytes, context.soc);
  place.buffer = context.draft.program.buffers.add({.size = place.padded, .kind = BufferKind::Output});
  const std::string name = fmt::format("{}_copy_{}", context.graph.tensors[tensor].name, position);
  return add_result_copy(context, name, tensor, place);
}

}  // namespace

Result add_result_copy(Context& context, const std::string& name, TensorId tensor, const Place& place) {
  const om::OpId op = context.ops.add_op(name, om::op_type::kCopy);
  context.ops.add_input(op, tensor);
  add_copy_tasks(context, op, tensor, place, {});
  return {place, context.ops.add_output(op, tensor, place)};
}

// A copy reads and writes each byte at the chip's full bandwidth, and holds no core.
om::LaunchInfo next_copy_info(const om::Op& op, uint64_t bytes, const Soc& soc) {
  const uint64_t bytes_per_tenth = uint64_t{soc.gigabytes_per_second} * 100;
  const uint64_t tenths = round_up(2 * bytes, bytes_per_tenth) / bytes_per_tenth;
  om::LaunchInfo info{.core = Core::None, .cost_us = static_cast<double>(tenths) / 10, .cost_estimated = true};
  if (!op.launches.empty()) info.after = {static_cast<uint32_t>(op.launches.size() - 1)};
  return info;
}

void add_sources(Context& context, const Weights& weights) {
  const auto add = [&](TensorId tensor, om::OpId op) -> om::Op& {
    context.ops.source_of(tensor) = context.ops.add_output(op, tensor);
    return context.ops[op];
  };
  int64_t index = 0;
  for (const TensorId input : context.graph.inputs) {
    om::Op& op = add(input, context.ops.add_data(input));
    if (const auto& with_aipp = context.graph.tensors[input].opaque) become_foreign(op, *with_aipp);
    std::erase_if(op.attrs, [](const Attr& attr) { return attr.name == "index"; });
    op.attrs.push_back({"index", index++});
    op.outputs[0].desc.zero_copy = true;
  }
  for (const PlacedConstant& constant : weights.constants) {
    add(constant.tensor, context.ops.add_op(context.graph.tensors[constant.tensor].name, om::op_type::kConst));
  }
}

void add_copy_node(Context& context, graph::NodeId id) {
  const graph::Node& node = context.graph.nodes[id];
  const Place& place = context.storage.places[node.outputs[0]];
  add_copy_tasks(context, context.ops.add_node(id), node.inputs[0], place, id);
  if (place.bytes > 0) context.launches.finish_whole(id);
}

void add_outputs(Context& context) {
  const std::vector<TensorId>& outputs = context.graph.outputs;
  std::vector<Result> results;
  for (size_t at = 0; at < outputs.size(); ++at) {
    results.push_back(context.storage.copied[at]
                          ? add_copy(context, outputs[at], at)
                          : Result{context.storage.places[outputs[at]], context.ops.source_of(outputs[at])});
  }
  const om::OpId op = context.ops.add_op("Node_Output", om::op_type::kNetOutput);
  for (size_t at = 0; at < outputs.size(); ++at) {
    const auto& [place, source] = results[at];
    context.ops.add_input(op, outputs[at], place, source);
    const BufferKind kind = place.buffer ? context.draft.program.buffers[place.buffer].kind : BufferKind::Retained;
    om::Op& producer = context.ops[source.op];
    producer.outputs[source.port].desc.zero_copy = kind == BufferKind::Input || kind == BufferKind::Output;
    context.draft.model.output_names.push_back(
        output_name(context.graph, producer, source.port, context.graph.tensors[outputs[at]].name));
  }
}

}  // namespace omc::lower
