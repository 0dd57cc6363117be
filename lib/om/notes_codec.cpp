// omc's notes, to and from schemas/omc_notes.proto. Notes come from a file like anything else, so a position in them
// is checked and a cost is bounded before anyone relies on it.
#include <algorithm>
#include <bit>

#include "om/attr_names.h"
#include "om/codec.h"
#include "omc_notes.pb.h"
#include "support/bytes.h"
#include "support/digest.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::om {
namespace {

using RepeatedNumbers = google::protobuf::RepeatedField<uint32_t>;

std::vector<uint32_t> to_vector(const RepeatedNumbers& numbers) { return {numbers.begin(), numbers.end()}; }

void write_pairs(int field, const RareList<PortPair>& pairs, wire::Writer& out) {
  std::vector<uint32_t> numbers;
  for (const PortPair& pair : pairs) numbers.insert(numbers.end(), {pair.output, pair.input});
  out.packed(field, numbers);
}

void require(bool holds, std::string_view what) {
  if (!holds) fail("omc's notes are damaged: {} is out of range", what);
}

double checked_time(double microseconds) {
  // A SuperKernel's cost is the sum of its members'.
  require(microseconds >= 0 && microseconds <= limits::kCostUs * limits::kNodes, "a time");
  return microseconds;
}

std::vector<uint32_t> checked_positions(const RepeatedNumbers& numbers, size_t count, std::string_view what) {
  for (const uint32_t number : numbers) require(number < count, what);
  return to_vector(numbers);
}

std::vector<PortPair> read_pairs(const RepeatedNumbers& numbers, const Op& op) {
  std::vector<PortPair> pairs;
  for (int at = 0; at + 1 < numbers.size(); at += 2) {
    require(numbers[at] < op.outputs.size() && numbers[at + 1] < op.inputs.size(), "an in-place or alias pair");
    pairs.push_back({numbers[at], numbers[at + 1]});
  }
  return pairs;
}

void write_launch(const LaunchInfo& info, wire::Writer& out) {
  using Launch = pb::OpNotes::Launch;
  out.bytes_unless_empty(Launch::kNameFieldNumber, info.name);
  out.number_unless_zero(Launch::kCoreFieldNumber, static_cast<uint32_t>(info.core));
  out.number_unless_zero(Launch::kBlockDimFieldNumber, info.block_dim);
  if (std::bit_cast<uint64_t>(info.cost_us) != 0) out.fixed(Launch::kCostUsFieldNumber, info.cost_us);
  out.packed(Launch::kAfterFieldNumber, info.after);
  out.packed(Launch::kReadOnlyOutputsFieldNumber, info.read_only_outputs);
  out.packed(Launch::kReadOnlyWorkspacesFieldNumber, info.read_only_workspaces);
  out.number_unless_zero(Launch::kCostEstimatedFieldNumber, info.cost_estimated);
  out.number_unless_zero(Launch::kMemoryTrafficFieldNumber, info.memory_traffic);
  if (info.call_digest != 0) out.fixed(Launch::kCallDigestFieldNumber, info.call_digest);
  if (info.traits.ratio != Ratio()) out.bytes(Launch::kRatioFieldNumber, name_of(info.traits.ratio));
  out.number_unless_zero(Launch::kSynchronisesFieldNumber, info.traits.synchronises);
  out.number_unless_zero(Launch::kScheduleModeFieldNumber, info.traits.schedule_mode);
  out.number_unless_zero(Launch::kLocalMemoryFieldNumber, info.traits.local_memory);
  out.bytes_unless_empty(Launch::kCollectiveFieldNumber, info.collective);
}

LaunchTraits read_traits(const pb::OpNotes::Launch& launch) {
  const std::optional<Ratio> ratio = launch.ratio().empty() ? Ratio() : parse_ratio(launch.ratio());
  require(ratio.has_value(), "a ratio of cores");
  require(launch.schedule_mode() <= kLastScheduleMode, "a schedule mode");
  return {ratio.value_or(Ratio()), launch.synchronises(), static_cast<uint8_t>(launch.schedule_mode()),
          launch.local_memory()};
}

void write_fill(const Fill& fill, wire::Writer& out) {
  using Def = pb::OpNotes::Fill;
  out.number_unless_zero(Def::kOfWorkspaceFieldNumber, fill.of_workspace);
  out.number_unless_zero(Def::kPortFieldNumber, fill.port);
  out.number_unless_zero(Def::kDtypeFieldNumber, static_cast<int32_t>(fill.dtype));
  out.bytes_unless_empty(Def::kElementFieldNumber, fill.element);
}

Fill read_fill(const pb::OpNotes::Fill& def, const Op& op) {
  Fill fill{def.of_workspace(), def.port(), static_cast<DType>(def.dtype()), def.element()};
  require(fill.port < (fill.of_workspace ? op.workspaces.size() : op.outputs.size()), "the target of a fill");
  require(!fill.element.empty() && fill.element.size() == (bits_of(fill.dtype) + 7) / 8, "the value of a fill");
  return fill;
}

std::string tasks_digest(const Model& model) {
  std::string bytes;
  bytes.reserve(3 * sizeof(uint32_t) * model.tasks.size());
  for (const Task& task : model.tasks) {
    const bool paired = task.type == TaskType::EventRecord || task.type == TaskType::EventWait;
    append_number(bytes, static_cast<uint32_t>(task.type));
    append_number(bytes, task.stream.index());
    append_number(bytes, paired ? task.event.index() : 0);
  }
  return sha256(bytes).substr(0, 16);
}

CompileNotes read_compile_notes(const pb::ModelNotes& def) {
  CompileNotes notes{.overheads = {checked_time(def.launch_us()), checked_time(def.event_us())}};
  for (const pb::ModelNotes::Stream& stream : def.streams()) {
    require(stream.role() <= static_cast<uint32_t>(StreamRole::Attached), "a stream's role");
    require(!stream.has_continues() || stream.continues() < static_cast<uint32_t>(def.streams_size()), "a stream");
    notes.streams.push_back({static_cast<StreamRole>(stream.role()), stream.name(),
                             stream.has_continues() ? StreamId(stream.continues()) : StreamId()});
  }
  require(def.cann_version() <= static_cast<uint32_t>(kNewestCann), "the CANN version");
  if (def.has_cann_version()) notes.cann_version = static_cast<Cann>(def.cann_version());
  notes.unlinked_kernels.assign(def.unlinked_kernels().begin(), def.unlinked_kernels().end());
  return notes;
}

void write_compile_notes(const CompileNotes& notes, pb::ModelNotes& def) {
  def.set_planned(true);
  if (notes.cann_version) def.set_cann_version(static_cast<uint32_t>(*notes.cann_version));
  def.set_launch_us(notes.overheads.launch_us.value_or(0));
  def.set_event_us(notes.overheads.event_us);
  for (const StreamInfo& info : notes.streams) {
    pb::ModelNotes::Stream& stream = *def.add_streams();
    stream.set_role(static_cast<uint32_t>(info.role));
    stream.set_name(info.name);
    if (info.continues) stream.set_continues(info.continues.index());
  }
  for (const std::string& name : notes.unlinked_kernels) def.add_unlinked_kernels(name);
}

}  // namespace

void write_op_notes(const Model& model, const Op& op, AttrWriter& attrs) {
  if (op.origin != model.origin) attrs.flag(attr::kForeign, op.foreign());
  using Def = pb::OpNotes;
  thread_local wire::Writer out;  // reused, since there is one per op
  out.clear();
  for (const LaunchInfo& info : op.launches) out.nested(Def::kLaunchesFieldNumber, [&] { write_launch(info, out); });
  out.number_unless_zero(Def::kDeclaresLaunchesFieldNumber, op.declares_launches);
  write_pairs(Def::kInPlaceFieldNumber, op.in_place, out);
  write_pairs(Def::kAliasFieldNumber, op.alias, out);
  if (op.super_kernel) out.number(Def::kSuperKernelFieldNumber, *op.super_kernel);
  if (op.member) out.number(Def::kMemberFieldNumber, *op.member);
  for (const std::string& source : op.sources) out.bytes(Def::kSourcesFieldNumber, source);
  out.bytes_unless_empty(Def::kModulePathFieldNumber, op.module_path);
  for (const Fill& fill : op.fills) out.nested(Def::kFillsFieldNumber, [&] { write_fill(fill, out); });
  out.number_unless_zero(Def::kServesFillFieldNumber, op.serves_fill);
  if (out.size() > 0) attrs.bytes(attr::kOpNotes, out.view());
}

void read_op_notes(std::string_view bytes, const Model& model, Op& op) try {
  thread_local pb::OpNotes def;
  parse(def, bytes, "attribute _omc_op");
  op.launches.clear();
  for (const pb::OpNotes::Launch& launch : def.launches()) {
    require(launch.core() <= static_cast<uint32_t>(Core::None), "a kind of core");
    op.launches.push_back({launch.name(), static_cast<Core>(launch.core()), launch.block_dim(),
                           checked_time(launch.cost_us()),
                           checked_positions(launch.after(), op.launches.size(), "a launch's predecessor"),
                           checked_positions(launch.read_only_outputs(), op.outputs.size(), "an output"),
                           checked_positions(launch.read_only_workspaces(), op.workspaces.size(), "a workspace")});
    op.launches.back().traits = read_traits(launch);
    op.launches.back().cost_estimated = launch.cost_estimated();
    op.launches.back().memory_traffic = launch.memory_traffic();
    op.launches.back().call_digest = launch.call_digest();
    op.launches.back().collective = launch.collective();
  }
  op.declares_launches = def.declares_launches();
  op.in_place = read_pairs(def.in_place(), op);
  op.alias = read_pairs(def.alias(), op);
  op.fills.clear();
  for (const pb::OpNotes::Fill& fill : def.fills()) op.fills.push_back(read_fill(fill, op));
  op.serves_fill = def.serves_fill();
  require(!def.has_super_kernel() || def.super_kernel() < model.super_kernels.size(), "a SuperKernel");
  require(!def.has_member() || def.member() < model.members.size(), "a SuperKernel member");
  if (def.has_super_kernel()) op.super_kernel = def.super_kernel();
  if (def.has_member()) op.member = def.member();
  op.sources.assign(def.sources().begin(), def.sources().end());
  op.module_path = def.module_path();
} catch (const Error& error) {
  throw error.within("op " + quote(op.name));
}

std::string write_model_notes(const Model& model) {
  pb::ModelNotes def;
  def.set_foreign(model.foreign());
  if (model.notes) write_compile_notes(*model.notes, def);
  for (const SuperKernelInfo& info : model.super_kernels) {
    pb::ModelNotes::SuperKernel& kernel = *def.add_super_kernels();
    kernel.set_scope(info.scope);
    kernel.set_fingerprint(info.fingerprint);
    kernel.set_options(info.options);
    kernel.set_aclgraph(info.aclgraph);
    kernel.set_split_reason(info.split_reason);
  }
  for (const MemberInfo& info : model.members) {
    pb::ModelNotes::Member& member = *def.add_members();
    for (const std::string& macro : info.macros) member.add_macros(macro);
    member.set_early_start_mask(info.early_start_mask);
    member.set_overlaps(info.overlaps);
    member.set_stream(info.stream);
    member.mutable_send_events()->Add(info.send_events.begin(), info.send_events.end());
    member.mutable_receive_events()->Add(info.receive_events.begin(), info.receive_events.end());
  }
  const auto has_reason = [](const Task& task) { return task.reason != Reason::Unknown; };
  if (std::any_of(model.tasks.begin(), model.tasks.end(), has_reason)) {
    for (const Task& task : model.tasks) def.mutable_reasons()->push_back(static_cast<char>(task.reason));
    def.set_tasks_digest(tasks_digest(model));
  }
  return def.SerializeAsString();
}

StoredReasons read_model_notes(std::string_view bytes, Model& model) {
  const auto def = parsed<pb::ModelNotes>(bytes, "attribute _omc_model");
  model.origin = def.foreign() ? Origin::Foreign : Origin::Omc;
  if (def.planned()) model.notes = read_compile_notes(def);
  for (const pb::ModelNotes::SuperKernel& kernel : def.super_kernels()) {
    model.super_kernels.push_back(
        {kernel.scope(), kernel.fingerprint(), kernel.options(), kernel.aclgraph(), kernel.split_reason()});
  }
  for (const pb::ModelNotes::Member& member : def.members()) {
    model.members.push_back({{member.macros().begin(), member.macros().end()},
                             member.early_start_mask(),
                             member.overlaps(),
                             member.stream(),
                             to_vector(member.send_events()),
                             to_vector(member.receive_events())});
  }
  return {def.reasons(), def.tasks_digest()};
}

void restore_reasons(const StoredReasons& stored, Model& model) {
  if (stored.reasons.size() != model.tasks.size() || stored.tasks_digest != tasks_digest(model)) return;
  for (const TaskId id : model.tasks.ids()) {
    const auto reason = static_cast<Reason>(stored.reasons[id.index()]);
    if (reason <= Reason::Memory) model.tasks[id].reason = reason;
  }
}

}  // namespace omc::om
