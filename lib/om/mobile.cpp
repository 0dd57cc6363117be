// The Kirin variant. Its root graph is the Data ops, one GraphOp that holds the real graph, and NetOutput; its
// TASK_INFO is a run of compiled targets, each a head and sections.
#include <algorithm>

#include "om/codec.h"
#include "om/container.h"
#include "support/bytes.h"
#include "support/text.h"

namespace omc::om {
namespace {

constexpr uint32_t kTargetMagic = 0xABCDABCD;
constexpr uint32_t kTargetHeadBytes = 32;
constexpr uint32_t kSectionHeadBytes = 8;
constexpr uint32_t kPlatformMagic = 0x5B5B5B5B;
constexpr uint32_t kMobileKernelMagic = 0x43554245;
constexpr uint64_t kKernelAlignment = 256;
constexpr std::string_view kInnerGraph = "subgraph";

enum Section : uint32_t { kTasks = 1, kKernels = 2, kPlatform = 5 };
enum KernelSection : uint32_t { kKernelEntry = 1, kBinaries = 2 };

// Sizes that do not fit are caught with the size of the whole file.
std::string words(std::initializer_list<uint64_t> numbers) {
  std::string bytes;
  for (const uint64_t number : numbers) append_number(bytes, static_cast<uint32_t>(number));
  return bytes;
}

Blob section_of(uint32_t type, const Blob& content) {
  return joined({Blob(words({type, kSectionHeadBytes + content.size()})), content});
}

template <typename Use>
void for_each_section(std::string_view bytes, const Use& use) {
  for (ByteReader reader(bytes, "a section"); !reader.done();) {
    const auto type = reader.number<uint32_t>();
    use(type, reader.take(uint64_t{reader.number<uint32_t>()} - kSectionHeadBytes));
  }
}

std::vector<StoredKernel> read_kernels(std::string_view bytes) {
  Blob binaries;
  for_each_section(bytes, [&](uint32_t type, std::string_view data) {
    if (type == kBinaries) binaries = Blob(std::string(data));
  });
  std::vector<StoredKernel> kernels;
  for_each_section(bytes, [&](uint32_t type, std::string_view data) {
    if (type != kKernelEntry) return;
    ByteReader entry(data, "a kernel's entry");
    entry.take(8);  // mode and magic
    const auto size = entry.number<uint32_t>();
    const auto offset = entry.number<uint32_t>();
    const std::string_view name = entry.take(entry.remaining());
    kernels.push_back({std::string(name.substr(0, name.find('\0'))), binaries.slice(offset, size)});
  });
  return kernels;
}

Blob write_kernels(const std::vector<StoredKernel>& kernels) {
  std::vector<Blob> pieces;
  std::vector<Blob> binaries;
  uint64_t offset = 0;
  for (const StoredKernel& kernel : kernels) {
    const uint64_t size = kernel.binary.size();
    pieces.push_back(section_of(kKernelEntry, Blob(words({0, kMobileKernelMagic, size, offset}) + kernel.name + '\0')));
    binaries.push_back(kernel.binary);
    binaries.push_back(Blob::zeros(round_up(size, kKernelAlignment) - size));
    offset += round_up(size, kKernelAlignment);
  }
  pieces.push_back(section_of(kBinaries, joined(std::move(binaries))));
  return joined(std::move(pieces));
}

// GE drops what the variant has no place for, and the file then computes something else.
void check_fits(const Model& model) {
  Diagnostics diagnostics;
  for (const Task& task : model.tasks) {
    if (task.type == TaskType::EndGraph) continue;
    const std::string name = task.op ? model.ops[task.op].name : "";
    if (task.type != TaskType::Kernel && task.type != TaskType::CustomKernel) {
      diagnostics.error("node {} needs a {} task, but a Kirin file holds only plain kernels on one stream", quote(name),
                        name_of(task.type));
    } else if (task.op && model.ops[task.op].tiling) {
      diagnostics.error("node {} has tiling data, for which a Kirin file has no place", quote(name));
    } else if (task.stream.index() != 0) {
      diagnostics.error("node {} is on stream {}, but a Kirin file has one stream", quote(name), task.stream.index());
    }
  }
  diagnostics.throw_errors();
}

Op graph_op(const Model& model, uint64_t task_bytes) {
  Op op{.name = "SubGraph_0", .type = "GraphOp", .id = static_cast<int64_t>(model.ops.size())};
  pb::AttrDef inner;
  inner.set_g(write_graph(model, 0, true).read());
  op.attrs = {{"cl_name", std::string("NPUCL")},
              {"graphop_task_offset", int64_t{0}},
              {"graphop_task_size", static_cast<int64_t>(task_bytes)},
              {"graphop_weight_offset", int64_t{0}},
              {"graphop_weight_size", static_cast<int64_t>(model.weight_size)},
              {"memory_size", static_cast<int64_t>(model.memory_size)},
              {std::string(kInnerGraph), OpaqueAttr{inner.SerializeAsString()}},
              {"subgraph_name", model.graphs.empty() ? model.name + "_0" : model.graphs[0].name}};
  return op;
}

}  // namespace

std::vector<MobileTarget> read_mobile_targets(std::string_view task_info) {
  std::vector<MobileTarget> targets;
  // A model compiled for the CPU holds a graph here.
  for (ByteReader reader(task_info, "a compiled target");
       reader.remaining() >= kTargetHeadBytes && reader.number<uint32_t>() == kTargetMagic;) {
    reader.take(4);  // version
    const uint64_t length = reader.number<uint32_t>();
    reader.take(kTargetHeadBytes - 12);
    MobileTarget& target = targets.emplace_back();
    for_each_section(reader.take(length - kTargetHeadBytes), [&](uint32_t type, std::string_view data) {
      if (type == kTasks) target.tasks = data;
      if (type == kKernels) target.kernels = read_kernels(data);
    });
  }
  return targets;
}

Blob write_mobile_target(const Model& model) {
  check_fits(model);
  std::vector<Blob> sections{section_of(kTasks, write_tasks(model, true))};
  if (!model.kernels.empty()) sections.push_back(section_of(kKernels, write_kernels(model.kernels)));
  const uint32_t platform = model.soc_version == "Kirin9030" ? 16 : 10;
  sections.push_back(section_of(kPlatform, Blob(words({kPlatformMagic, 0, platform, 0}))));
  const size_t later_sections = sections.size() - 1;
  const Blob body = joined(std::move(sections));
  return joined({Blob(words({kTargetMagic, 0, kTargetHeadBytes + body.size(), later_sections, 0, 0, 0, 0})), body});
}

Blob wrap_mobile_graph(const Model& model, uint64_t task_bytes) {
  Model outer{.name = model.name};
  Op call = graph_op(model, task_bytes);
  Op sink{.name = "Node_Output", .type = std::string(op_type::kNetOutput), .id = call.id + 1};
  for (const OpId input : graph_inputs(model)) {
    const Output& tensor = model.ops[input].outputs[0];
    call.inputs.push_back({outer.ops.add(model.ops[input]), 0, tensor.desc, tensor.offset});
    outer.ops.back().control_inputs.clear();
  }
  if (const OpId inner_sink = net_output(model)) {
    sink.name = model.ops[inner_sink].name;
    for (const Input& result : model.ops[inner_sink].inputs) {
      sink.inputs.push_back(
          {outer.ops.next_id(), static_cast<uint32_t>(call.outputs.size()), result.desc, result.offset});
      call.outputs.push_back({result.desc, result.offset});
    }
  }
  const auto is_taken = [&](const Op& op) { return op.name == call.name; };
  while (std::any_of(outer.ops.begin(), outer.ops.end(), is_taken)) call.name += '_';
  pb::GraphDef tail;
  tail.add_output(sink.name + ":0");
  outer.ops.add(std::move(call));
  outer.ops.add(std::move(sink));
  outer.graphs = {{.name = model.name,
                   .attrs = {{"memory_size", static_cast<int64_t>(model.memory_size)},
                             {"weight_size", static_cast<int64_t>(model.weight_size)}}}};
  return message_of({write_graph(outer, 0, true), Blob(tail.SerializeAsString())});
}

std::string unwrap_mobile_graph(std::string_view graph) {
  pb::GraphDef outer;
  for (const std::string_view bytes : parse_around(outer, pb::GraphDef::kOpFieldNumber, graph, "a graph")) {
    const auto op = parsed<pb::OpDef>(bytes, "an op");
    if (const pb::AttrDef* inner = find_entry(op.attr(), kInnerGraph)) return inner->g();
  }
  fail("no GraphOp holds the compiled graph");
}

}  // namespace omc::om
