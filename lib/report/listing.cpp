#include "report/listing.h"

#include <algorithm>
#include <unordered_map>

#include "analysis/actors.h"
#include "analysis/names.h"
#include "om/aipp.h"
#include "om/forms.h"
#include "om/source_nodes.h"
#include "report/list_parts.h"
#include "support/digest.h"
#include "support/error.h"
#include "support/text.h"
#include "verify/verify.h"

namespace omc::report {
namespace {

using analysis::Actor;
using analysis::Analysis;
using analysis::Role;

// A re-plan makes fusion marks anew, and they carry nothing.
bool is_telling_marker(om::TaskType type) {
  return analysis::role_of(type) == Role::Marker && type != om::TaskType::FusionStart &&
         type != om::TaskType::FusionEnd;
}

void move_to(uint64_t address, uint64_t base, ListedArg& arg) {
  if (arg.offset && address >= base) arg.offset = address - base;
}

class TaskLister {
 public:
  TaskLister(const Analysis& analysis, bool plain)
      : analysis_(analysis),
        model_(analysis.model),
        plain_(plain),
        args_(analysis),
        ranges_(list_cache_ranges(analysis)),
        tiling_digests_(model_.tilings.size()) {
    for (const om::StoredKernel& kernel : model_.kernels) binaries_.try_emplace(kernel.name, Binary{&kernel.binary});
  }

  ListedTask list(om::TaskId id) {
    const om::Task& task = model_.tasks[id];
    ListedTask listed{om::stored_type(model_, task), task.stream};
    if (const Role role = analysis::role_of(task.type); role == Role::Record || role == Role::Wait) {
      const OrderedPair pair = ordered_by(analysis_, id);
      listed.event = task.event;
      listed.reason = task.reason;
      if (pair.from) listed.from = label_of(analysis_, pair.from);
      if (pair.to) listed.to = label_of(analysis_, pair.to);
    } else if (const analysis::ActorId actor = analysis_.flow.actor_of[id]) {
      add_work(analysis_.flow.actors[actor], listed);
    } else if (is_telling_marker(task.type)) {
      add_marker(id, listed);
    } else if (role == Role::Work) {
      if (task.kernel) {
        listed.kernel = std::make_unique<ListedKernel>(
            ListedKernel{.name = task.kernel->name, .block_dim = task.kernel->block_dim});
      }
      listed.payload = payload_digest(task, false, stored_args(task));
    }
    return listed;
  }

  ArgLister& args() { return args_; }

 private:
  struct Binary {
    const Blob* blob;
    std::string digest;
  };

  static std::string_view stored_args(const om::Task& task) {
    return task.kernel ? task.kernel->args : std::string_view();
  }

  // On its stream, or on the one that continues it.
  om::TaskId next_work(om::TaskId id) const {
    const analysis::Ordering& order = analysis_.order;
    om::TaskId next = order.work_after(id);
    const om::TaskId last = order.lanes()[order.lane_of(id)].tasks.back();
    if (!next && model_.tasks[last].reason == om::Reason::Split) next = ordered_by(analysis_, last).to;
    return next && model_.tasks[next].type != om::TaskType::EndGraph ? next : om::TaskId();
  }

  void add_marker(om::TaskId id, ListedTask& listed) const {
    const om::Task& task = model_.tasks[id];
    listed.payload = payload_digest(task, true, {});
    if (task.type == om::TaskType::Cmo) {
      listed.action = cache_action(task);
      listed.range = std::make_unique<ListedArg>(ranges_.at(id.index()));
    }
    const om::TaskId next = next_work(id);
    if (next && !listed.payload.empty()) listed.to = label_of(analysis_, next);
  }

  void add_work(const Actor& actor, ListedTask& listed) {
    const om::Task& task = model_.tasks[actor.task];
    const om::Op& op = model_.ops[actor.op];
    listed.op = op.name;
    listed.op_type = op.type;
    listed.module_path = op.module_path;
    listed.attrs = attrs_digest(op);
    listed.labels = op.labels;
    if (actor.launch < op.started_streams.size()) listed.started_streams.push_back(op.started_streams[actor.launch]);
    if (op.declares_launches || analysis_.flow.actors_of(actor.op).size() > 1) listed.launch_index = actor.launch;
    if (const om::LaunchInfo* info = analysis::launch_info(model_, actor)) listed.launch = info->name;
    if (task.kernel) {
      listed.kernel = std::make_unique<ListedKernel>(list_kernel(actor));
      listed.args_format = task.kernel->args_format;
    }
    if (op.super_kernel) listed.fingerprint = model_.super_kernels[*op.super_kernel].fingerprint;
    for (const Actor& member : analysis_.flow.members_of(actor.task)) {
      const om::Op& inner = model_.ops[member.op];
      listed.members.push_back({inner.name, list_kernel(member),
                                inner.member ? model_.members[*inner.member].early_start_mask : 0,
                                attrs_digest(inner)});
    }
    if (plain_ && om::has_args_table(task)) return add_args(task, listed);
    listed.payload = payload_digest(task, plain_, stored_args(task));
    if (plain_ && !task.kernel && !task.copy) listed.args = args_.list_ports(actor.op);
    if (plain_ && task.copy && !op.inputs.empty() && !op.outputs.empty()) {
      listed.args = {
          args_.list({.owner = actor.op, .kind = op.inputs[0].source ? om::SlotKind::Input : om::SlotKind::Null}),
          args_.list({.owner = actor.op, .kind = om::SlotKind::Output}),
          {.kind = "value", .value = task.copy->count}};
      // A long copy is split into pieces, and each piece starts further into the two tensors.
      move_to(task.copy->src, op.inputs[0].is_const ? model_.weight_addr : model_.base_addr, listed.args[0]);
      move_to(task.copy->dst, model_.base_addr, listed.args[1]);
      // The copy that clears a switch's index takes its zeros from the weights, and not from the op's input.
      const uint64_t in_weights = task.copy->src - model_.weight_addr;
      const bool is_in_memory = task.copy->src - model_.base_addr < model_.memory_size;
      if (!op.inputs[0].is_const && !is_in_memory && in_weights < model_.weight_size)
        listed.args[0] = {.kind = "constant", .offset = in_weights};
    }
  }

  ListedKernel list_kernel(const Actor& actor) {
    const om::Task& task = model_.tasks[actor.task];
    const om::Op& op = model_.ops[actor.op];
    ListedKernel kernel = kernel_of(model_, actor);
    auto binary = binaries_.find(kernel.name);
    if (binary == binaries_.end() && op.foreign()) binary = binaries_.find(op.name);
    if (binary != binaries_.end()) {
      if (binary->second.digest.empty()) binary->second.digest = sha256(*binary->second.blob);
      kernel.binary = binary->second.digest;
    }
    if (const std::optional<uint32_t> position = om::tiling_of(op, task)) {
      const om::Tiling& tiling = model_.tilings[*position];
      std::string& digest = tiling_digests_[*position];
      if (digest.empty() && !tiling.data.empty()) digest = sha256(tiling.data);
      kernel.tiling = digest;
      kernel.tiling_key = tiling.key;
    }
    return kernel;
  }

  void add_args(const om::Task& task, ListedTask& listed) {
    om::ArgsTable table;
    try {
      table = om::assemble_args(model_, task);
    } catch (const Error&) {
      // verify says why the loader would refuse it; all its bytes are then extra
    }
    listed.args.reserve(table.slots.size() + table.blocks.size());
    for (const om::Slot& slot : table.slots) listed.args.push_back(args_.list(slot));
    for (const om::Slot& slot : table.blocks) listed.args.push_back(args_.list(slot));
    const std::string_view stored = task.kernel->args;
    const size_t used = table.head_bytes + table.slots.size() * sizeof(uint64_t);
    if (stored.size() > used) listed.extra_args = sha256(stored.substr(used));
    listed.payload = payload_digest(task, true, stored.substr(0, table.head_bytes));
  }

  const Analysis& analysis_;
  const om::Model& model_;
  bool plain_;
  ArgLister args_;
  std::unordered_map<size_t, ListedArg> ranges_;
  std::unordered_map<std::string_view, Binary> binaries_;
  std::vector<std::string> tiling_digests_;
};

bool in_root(const om::Op& op) { return op.graph == 0 && !op.parent; }

// The mode is the task's, since omc may have chosen it.
std::string launch_settings_of(const om::Model& model, const Actor& actor) {
  const om::LaunchInfo* info = analysis::launch_info(model, actor);
  const LaunchTraits traits = info != nullptr ? info->traits : LaunchTraits();
  const uint32_t mode = actor.is_member ? traits.schedule_mode : model.tasks[actor.task].kernel->schedule_mode;
  std::vector<std::string> parts;
  if (traits.ratio != Ratio()) parts.push_back("ratio=" + name_of(traits.ratio));
  if (traits.synchronises) parts.emplace_back("synchronises");
  if (mode != 0) parts.push_back(fmt::format("schedule_mode={}", mode));
  if (traits.local_memory != 0) parts.push_back(fmt::format("local_memory={}", traits.local_memory));
  if (info != nullptr && !info->collective.empty()) parts.push_back("collective=" + printable(info->collective));
  return join(parts, " ");
}

}  // namespace

ListedKernel kernel_of(const om::Model& model, const Actor& actor) {
  const om::Task& task = model.tasks[actor.task];
  const om::Op& op = model.ops[actor.op];
  const bool by_op = op.kernel && task.type != om::TaskType::CustomKernel;
  ListedKernel kernel{by_op ? op.kernel->name : actor.is_member ? "" : task.kernel->name};
  if (by_op && op.kernel->symbol != kernel.name) kernel.symbol = op.kernel->symbol;
  kernel.launch_settings = launch_settings_of(model, actor);
  if (const om::LaunchInfo* info = analysis::launch_info(model, actor)) {
    kernel.core = name_of(info->core);
    kernel.block_dim = info->block_dim;
  }
  if (!actor.is_member) kernel.block_dim = task.kernel->block_dim;
  return kernel;
}

std::string purpose_of(const ListedStream& stream) {
  return std::string(name_of(*stream.role)) + (stream.name.empty() ? "" : " " + quote(stream.name));
}

OrderedPair ordered_by(const Analysis& analysis, om::TaskId event_task) {
  const bool is_wait = analysis::role_of(analysis.model.tasks[event_task].type) == Role::Wait;
  const om::TaskId record = is_wait ? analysis.order.partner(event_task) : event_task;
  const om::TaskId wait = is_wait ? event_task : analysis.order.partner(event_task);
  return {record ? analysis.order.work_before(record) : om::TaskId(),
          wait ? analysis.order.work_after(wait) : om::TaskId()};
}

std::string label_of(const Analysis& analysis, om::TaskId task) {
  const analysis::ActorId actor = analysis.flow.actor_of[task];
  return actor ? analysis::name_of(analysis.model, analysis.flow, analysis.flow.actors[actor])
               : om::name_of(analysis.model.tasks[task].type);
}

std::vector<ListedTensor> list_inputs(const om::Model& model) {
  std::vector<const om::Op*> ops;
  for (const om::Op& op : model.ops) {
    if (in_root(op) && analysis::is_graph_input(op) && !op.outputs.empty()) ops.push_back(&op);
  }
  std::ranges::stable_sort(ops, {}, [](const om::Op* op) { return attr_or<int64_t>(op->attrs, "index"); });
  std::vector<ListedTensor> inputs;
  for (const om::Op* op : ops) {
    const om::Output& output = op->outputs[0];
    inputs.push_back({op->foreign() ? op->name : analysis::tensor_name(*op, 0), to_string(output.desc.type),
                      output.offset, analysis::data_bytes(*op, 0), om::aipp_settings(*op)});
  }
  return inputs;
}

std::vector<ListedTensor> list_outputs(const om::Model& model) {
  std::vector<ListedTensor> outputs;
  for (const om::Op& op : model.ops) {
    if (!in_root(op) || op.type != om::op_type::kNetOutput) continue;
    for (const om::Input& input : op.inputs) {
      if (!input.source) continue;
      const bool stored = op.foreign() && outputs.size() < model.output_names.size();
      outputs.push_back(
          {stored ? model.output_names[outputs.size()] : analysis::tensor_name(model.ops[input.source], input.port),
           to_string(input.desc.type), input.offset, analysis::data_bytes(model, input)});
      // omc may have put a copy in between.
      const om::Op& producer = model.ops[input.source];
      const bool is_copied =
          producer.kind() == om::OpKind::Copy && !producer.inputs.empty() && producer.inputs[0].source;
      const om::Input& result = is_copied ? producer.inputs[0] : input;
      if (!model.ops[result.source].foreign()) continue;
      outputs.back().layout = input.desc.type.format;
      if (const auto source = om::source_output(model.ops[result.source], result.port)) {
        outputs.back().source = fmt::format("{}:{}", source->node, source->port);
      }
    }
  }
  return outputs;
}

std::vector<ListedStream> list_streams(const om::Model& model, const std::vector<analysis::Lane>& lanes) {
  std::vector<ListedStream> streams;
  if (model.notes) {
    for (const om::StreamInfo& info : model.notes->streams) {
      const om::StreamId id(streams.size());
      streams.push_back({id, info.role, info.name, info.continues < id ? info.continues : om::StreamId()});
    }
  }
  const size_t noted = streams.size();
  for (const analysis::Lane& lane : lanes) {
    if (lane.stream.index() >= noted) streams.push_back({lane.stream});
  }
  return streams;
}

size_t find_stream(const std::vector<ListedStream>& streams, om::StreamId id) {
  const auto found =
      std::partition_point(streams.begin(), streams.end(), [&](const ListedStream& stream) { return stream.id < id; });
  return found != streams.end() && found->id == id ? static_cast<size_t>(found - streams.begin()) : streams.size();
}

std::vector<size_t> unsplit_streams(const std::vector<ListedStream>& streams) {
  std::vector<size_t> firsts;
  for (const ListedStream& stream : streams) {
    firsts.push_back(stream.continues ? firsts[find_stream(streams, stream.continues)] : firsts.size());
  }
  return firsts;
}

Listing list_model(const Analysis& analysis, bool plain) {
  const om::Model& model = analysis.model;
  Listing listing{model.name,          model.soc_version,
                  model.stream_num,    model.event_num,
                  model.notify_num,    model.memory_size,
                  model.weight_size,   list_inputs(model),
                  list_outputs(model), list_streams(model, analysis.order.lanes())};
  TaskLister lister(analysis, plain);
  listing.tasks.reserve(model.tasks.size());
  for (const om::TaskId task : model.tasks.ids()) listing.tasks.push_back(lister.list(task));
  if (plain) lister.args().add_other_ports(listing.tasks);
  lister.args().locate_outputs(listing.outputs);
  return listing;
}

}  // namespace omc::report
