#include "report/deps.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "analysis/actors.h"
#include "report/sink.h"
#include "support/bytes.h"
#include "support/digest.h"

namespace omc::report {
namespace {

using namespace analysis;

// A buffer, as the format names it.
struct Tensor {
  uint64_t address = 0;
  uint32_t version = 0;  // how many earlier buffers start at that address
  std::string id;
};

// One tensor or workspace that a unit is given.
struct Arg {
  std::string_view direction;
  std::span<const BufferId> buffers;  // several for a concat by layout
  const TensorType* type = nullptr;   // null for a workspace
  uint64_t offset = 0;
};

std::string tensor_id(uint64_t address, uint32_t version) {
  std::string bytes;
  append_number(bytes, address);
  append_number(bytes, version);
  return std::to_string(fnv1a(bytes));
}

std::string dtype_name(const TensorType* type) {
  std::string name = name_of(type != nullptr ? type->dtype : DType::Uint8);
  std::transform(name.begin(), name.end(), name.begin(), [](char c) { return c >= 'a' ? c - 'a' + 'A' : c; });
  return name;
}

uint64_t elements_in(uint64_t bytes, const TensorType* type) {
  const uint32_t bits = type != nullptr ? bits_of(type->dtype) : 0;
  return bits == 0 ? bytes : bytes * 8 / bits;
}

// For each address, how many buffers start there so far.
using VersionCounts = std::unordered_map<uint64_t, uint32_t>;

class DepsWriter {
 public:
  DepsWriter(const NumberedGraph& launch, JsonFile& json, VersionCounts& versions)
      : launch_(launch), json_(json), own_(model_.ops.size()) {
    tensors_.reserve(flow_.buffers.size());
    for (const BufferId id : flow_.buffers.ids()) {
      const Buffer& buffer = flow_.buffers[id];
      const uint64_t base = buffer.kind == BufferKind::Constant ? model_.weight_addr : model_.base_addr;
      const uint64_t address = base + buffer.bytes.begin;
      const uint32_t version = versions[address]++;
      tensors_.add({address, version, tensor_id(address, version)});
      if (type_of(buffer) == nullptr) own_[buffer.op].push_back(id);
    }
  }

  void write_tasks() {
    for (const UnitId id : graph_.units.ids()) write_task(id);
  }
  void write_tensors() {
    for (const BufferId id : flow_.buffers.ids()) write_tensor(id);
  }
  void write_edges() {
    for (const UnitId id : graph_.units.ids()) write_edges_into(id);
  }

 private:
  std::string task_id(UnitId id) const { return std::to_string(launch_.first_task + id.index()); }

  const TensorType* type_of(const Buffer& buffer) const {
    const bool scratch = buffer.kind == BufferKind::Workspace || buffer.kind == BufferKind::Cleared;
    return scratch ? nullptr : &model_.ops[buffer.op].outputs[buffer.port].desc.type;
  }

  // The inputs, outputs and workspaces that it touches, in that order.
  std::vector<Arg> args_of(ActorId id) const {
    const Actor& actor = flow_.actors[id];
    const om::Op& op = model_.ops[actor.op];
    const Touches touches(model_, actor);
    std::vector<Arg> args;
    uint32_t instance = 0;
    for (const om::Input& input : op.inputs) {
      if (!input.source || !touches.reads_input(instance++)) continue;
      args.push_back({"INPUT", flow_.buffers_of(input.source, input.port), &input.desc.type, input.offset});
    }
    const auto add_own = [&](Touches::Mode mode, std::span<const BufferId> held) {
      if (mode == Touches::Mode::None || held.empty()) return;
      const Buffer& buffer = flow_.buffers[held.front()];
      const char* direction = mode == Touches::Mode::Read    ? "INPUT"
                              : !buffer.replaces.empty()     ? "INOUT"
                              : buffer.writers.front() == id ? "OUTPUT"
                                                             : "OUTPUT_EXISTING";
      args.push_back({direction, held, type_of(buffer), buffer.bytes.begin});
    };
    for (uint32_t port = 0; port < op.outputs.size(); ++port) {
      add_own(touches.output(port), flow_.buffers_of(actor.op, port));
    }
    for (const BufferId& held : own_[actor.op]) add_own(touches.workspace(flow_.buffers[held].port), {&held, 1});
    return args;
  }

  // The fields "shape", "start_offset" and "strides" of a dense view of the buffer.
  void write_view(const std::string& prefix, const Buffer& buffer, const TensorType* type, uint64_t offset) {
    const Shape shape = type != nullptr ? type->shape : Shape{static_cast<int64_t>(buffer.bytes.size())};
    std::vector<uint64_t> strides(shape.size(), 1);
    for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
    const uint64_t start = elements_in(offset - std::min(offset, buffer.bytes.begin), type);
    json_.field(prefix + "shape", shape).field(prefix + "start_offset", std::to_string(start));
    json_.field(prefix + "strides", strides);
  }

  void write_task(UnitId id) {
    const Unit& unit = graph_.units[id];
    const auto func_if = [&](bool used) {
      return used && unit.blocks > 0 ? int64_t{launch_.first_func + unit.func} : -1;
    };
    json_.begin_object().field("task_id", task_id(id));
    json_.field("scope", model_.ops[flow_.actors[unit.actor].op].declares_launches ? "manual" : "auto");
    json_.field("kernel_ids", std::vector{func_if(unit.core != Core::Aiv), func_if(unit.core != Core::Aic),
                                          func_if(unit.core == Core::Mix && unit.vectors_per_block == 2)});
    json_.field("block_num", unit.blocks);
    size_t index = 0;
    json_.objects("args", args_of(unit.actor), [&](const Arg& arg) {
      json_.field("idx", index++).field("type", arg.direction);
      if (arg.buffers.size() != 1) return;
      json_.field("tensor_id", tensors_[arg.buffers[0]].id).field("dtype", dtype_name(arg.type));
      write_view("", flow_.buffers[arg.buffers[0]], arg.type, arg.offset);
    });
    json_.end();
    json_.spill();
  }

  void write_tensor(BufferId id) {
    const Buffer& buffer = flow_.buffers[id];
    const TensorType* type = type_of(buffer);
    const uint64_t bytes =
        std::min(buffer.bytes.size(), type != nullptr ? type->known_bytes().value_or(UINT64_MAX) : UINT64_MAX);
    json_.begin_object().field("tensor_id", tensors_[id].id).field("buffer_addr", std::to_string(tensors_[id].address));
    json_.field("version", tensors_[id].version).field("dtype", dtype_name(type));
    json_.field("buffer_numel", std::to_string(elements_in(bytes, type))).end();
    json_.spill();
  }

  void begin_edge(UnitId pred, UnitId succ, int64_t arg, std::string_view source) {
    json_.spill();
    json_.begin_object().field("pred", task_id(pred)).field("succ", task_id(succ));
    json_.field("arg", arg).field("source", source);
    json_.key("flags").raw(source == "tensormap" ? R"(["wait"])" : R"(["wait", "retain"])");
  }

  void write_data_edges(UnitId id, int64_t index, const Arg& arg, BufferId held) {
    const Buffer& buffer = flow_.buffers[held];
    for (const ActorId writer : buffer.writers) {
      if (writer >= graph_.units[id].actor || !graph_.unit_of[writer]) continue;
      const bool creator = writer == buffer.writers.front() && buffer.replaces.empty();
      begin_edge(graph_.unit_of[writer], id, index, creator ? "creator" : "tensormap");
      json_.field("tensor_id", tensors_[held].id).field("consumer_dtype", dtype_name(arg.type));
      write_view("consumer_", buffer, arg.type, arg.offset);
      if (!creator) {
        json_.field("overlap", arg.buffers.size() == 1 && buffer.writers.size() == 1 ? "covered" : "other");
        write_view("producer_", buffer, type_of(buffer), buffer.bytes.begin);
      }
      json_.end();
    }
  }

  void write_edges_into(UnitId id) {
    int64_t index = 0;
    for (const Arg& arg : args_of(graph_.units[id].actor)) {
      // Launches that write one buffer need not be ordered.
      for (const BufferId held : arg.direction == "INPUT" ? arg.buffers : std::span<const BufferId>()) {
        write_data_edges(id, index, arg, held);
      }
      ++index;
    }
    for (const UnitId earlier : graph_.units[id].after) {
      begin_edge(earlier, id, -1, "explicit");
      json_.end();
    }
  }

  const NumberedGraph& launch_;
  const om::Model& model_ = launch_.analysis.model;
  const analysis::Dataflow& flow_ = launch_.analysis.flow;
  const TaskGraph& graph_ = launch_.graph;
  JsonFile& json_;
  IdVector<BufferId, Tensor> tensors_;
  IdVector<om::OpId, std::vector<BufferId>> own_;  // each op's workspaces
};

}  // namespace

// A launch's writer is made anew for each section, so that only one is in memory at a time.
Blob write_deps(std::span<const NumberedGraph> launches, OutputFile& file) {
  JsonFile json(file);
  const auto section = [&](std::string_view key, void (DepsWriter::*write)()) {
    json.key(key).begin_array();
    VersionCounts versions;
    for (const NumberedGraph& launch : launches) std::invoke(write, DepsWriter(launch, json, versions));
    json.end();
  };
  section("tasks", &DepsWriter::write_tasks);
  section("tensors", &DepsWriter::write_tensors);
  section("edges", &DepsWriter::write_edges);
  return json.close();
}

Blob write_name_map(std::string_view title, std::span<const NumberedGraph> launches, OutputFile& file) {
  JsonFile json(file);
  json.field("level", 2).field("orchestrator_name", title).key("callable_id_to_name").begin_object();
  std::set<const TaskGraph*> named;
  for (const NumberedGraph& launch : launches) {
    if (!named.insert(&launch.graph).second) continue;
    for (size_t func = 0; func < launch.graph.kernels.size(); ++func) {
      json.field(std::to_string(launch.first_func + func), launch.graph.kernels[func]);
      json.spill();
    }
  }
  json.end();
  return json.close();
}

}  // namespace omc::report
