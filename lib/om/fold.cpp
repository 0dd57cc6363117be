// Folding trusts the notes only as a guess at the model that was written. The guess is then unfolded and encoded again,
// and must give the same ops and tasks as the file, whatever fields those have.
#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "om/attr_names.h"
#include "om/codec.h"
#include "om/forms.h"
#include "om/unfold.h"
#include "om_task.pb.h"
#include "omc_notes.pb.h"
#include "support/text.h"

namespace omc::om {
namespace {

const OpaqueAttr* find_notes(const Op& op) {
  return op.foreign() ? nullptr : find_attr<OpaqueAttr>(op.attrs, attr::kPortable);
}

pb::PortableNotes take_notes(Op& op) {
  pb::PortableNotes notes;
  if (const OpaqueAttr* found = find_notes(op)) {
    parse(notes, parsed<pb::AttrDef>(found->encoded, "attribute _omc_portable").bt(), "attribute _omc_portable");
    erase_attr(op.attrs, attr::kPortable);
  }
  return notes;
}

template <typename T>
void keep_first(std::vector<T>& items, size_t count) {
  items.resize(std::min(items.size(), count));
}

// What the ops of a node's launches say about it, in the order of their tasks.
struct Gathered {
  std::map<OpId, uint32_t> positions;
  std::vector<LaunchInfo> launches;
  SharedKernel kernel;  // as in the other form: only the magic, that of the first launch on the AI cores

  void add(OpId id, const Op& op, const KernelTask& task) {
    if (op.launches.size() != 1) fail("op {} lacks the notes on its launch", quote(op.name));
    LaunchInfo launch = op.launches[0];
    for (const OpId earlier : op.control_inputs) {
      if (const auto found = positions.find(earlier); found != positions.end()) launch.after.push_back(found->second);
    }
    positions.emplace(id, launches.size());
    launches.push_back(std::move(launch));
    if (!kernel && op.kernel && !is_ai_cpu(task.kernel_type)) kernel = share({.magic = op.kernel->magic});
  }
};

void fold_launches(const pb::PortableNotes::Launches& notes, Gathered gathered, Op& op) {
  op.name = notes.node();
  op.declares_launches = true;
  op.stream_id = notes.stream_id();
  op.attached_streams.clear();
  for (const uint32_t stream : notes.attached_streams()) op.attached_streams.emplace_back(stream);
  op.kernel = std::move(gathered.kernel);
  op.launches = std::move(gathered.launches);
  std::erase_if(op.control_inputs.edit(), [&](OpId earlier) { return gathered.positions.contains(earlier); });
}

// The kernel reads the copy in the weights, and omc shows the record, so the two must agree.
void check_tiling(const Model& model, const Op& member) {
  const Blob weights = model.weights.empty() ? Blob() : model.weights[0].data;
  const uint64_t offset = *member.tiling_offset;
  const std::string_view data = member.tiling ? std::string_view(model.tilings[*member.tiling].data) : "";
  if (offset > weights.size() || data.size() > weights.size() - offset ||
      weights.slice(offset, data.size()).read() != data) {
    fail("the weights do not hold the tiling of member {} at offset {}", quote(member.name), offset);
  }
}

void fold_super_kernel(const pb::PortableNotes::SuperKernel& notes, OpId id, Model& model) {
  Op& op = model.ops[id];
  op.type = op_type::kSuperKernel;
  op.tiling.reset();
  keep_first(op.inputs, notes.inputs());
  keep_first(op.workspaces.edit(), notes.workspaces());
  keep_first(op.attached_streams.edit(), notes.attached_streams());
  for (const std::string& name : notes.lent_attrs()) erase_attr(op.attrs, name);
  // The reader held the positions in the other notes against the ports that the op had before.
  const auto names_ports = [](const LaunchInfo& launch) { return !launch.read_only_workspaces.empty(); };
  if (!op.in_place.empty() || !op.alias.empty() || !op.fills.empty() || std::ranges::any_of(op.launches, names_ports)) {
    fail("the notes of SuperKernel {} name its ports", quote(op.name));
  }
  size_t at = id.index();
  for (const uint64_t offset : notes.tiling_offsets()) {
    if (++at == model.ops.size() || model.ops[OpId(at)].parent != id) break;
    if (offset == 0) continue;
    model.ops[OpId(at)].tiling_offset = offset;
    check_tiling(model, model.ops[OpId(at)]);
  }
}

void check_edges(const Model& model) {
  const auto is_gone = [&](OpId op) { return op && op.index() >= model.ops.size(); };
  for (const Op& op : model.ops) {
    if (std::ranges::any_of(op.inputs, is_gone, &Input::source) || std::ranges::any_of(op.control_inputs, is_gone)) {
      fail("op {} has an edge from an op that exists only for that form", quote(op.name));
    }
  }
}

Model folded(Model model) {
  IdVector<OpId, pb::PortableNotes> notes;
  for (Op& op : model.ops) notes.push_back(take_notes(op));
  size_t own_ops = notes.size();
  while (own_ops > 0 && notes[OpId(own_ops - 1)].has_added_for()) --own_ops;

  std::map<OpId, Gathered> gathered;
  for (Task& task : model.tasks) {
    if (!task.op) continue;
    const OpId stored = task.op;
    if (stored.index() >= own_ops) task.op = OpId(notes[stored].added_for());
    if (task.op.index() >= own_ops) fail("op {} serves no op of the model", quote(model.ops[stored].name));
    if (task.type != TaskType::Kernel || !task.kernel) continue;
    if (notes[task.op].has_launches()) {
      task.type = TaskType::CustomKernel;
      task.kernel->binary = model.ops[stored].kernel;
      task.kernel->tiling = std::exchange(model.ops[stored].tiling, std::nullopt);
      gathered[task.op].add(stored, model.ops[stored], *task.kernel);
    } else if (notes[task.op].has_super_kernel()) {
      task.type = TaskType::SuperKernel;
      task.kernel->args_format = notes[task.op].super_kernel().args_format();
    }
  }
  model.ops.resize(own_ops);
  for (const OpId id : model.ops.ids()) {
    if (notes[id].has_launches()) fold_launches(notes[id].launches(), std::move(gathered[id]), model.ops[id]);
    if (notes[id].has_super_kernel()) fold_super_kernel(notes[id].super_kernel(), id, model);
    if (notes[id].has_launches() || notes[id].has_super_kernel()) model.ops[id].form = Form::Portable;
  }
  check_edges(model);
  return model;
}

// The first value of the repeated field `number` that the message `found` has and `expected` has not at that position.
struct Mismatch {
  size_t position;
  std::string value;  // that of `expected` if `found` has too few
};

template <typename Message>
std::optional<Mismatch> first_mismatch(const Blob& found, const Blob& expected, int number) {
  const std::string found_bytes = found.read();
  const std::string expected_bytes = expected.read();
  Message rest;
  const std::vector<std::string_view> has = parse_around(rest, number, found_bytes, "the model");
  const std::vector<std::string_view> needs = parse_around(rest, number, expected_bytes, "the model");
  const auto [a, b] = std::mismatch(has.begin(), has.end(), needs.begin(), needs.end());
  if (a == has.end() && b == needs.end()) return std::nullopt;
  return Mismatch{static_cast<size_t>(a - has.begin()), std::string(a != has.end() ? *a : *b)};
}

}  // namespace

void require_same(const Model& found, const Model& expected) {
  for (uint32_t graph = 0; graph < found.graphs.size(); ++graph) {
    if (const auto op = first_mismatch<pb::GraphDef>(
            write_graph(found, graph, false), write_graph(expected, graph, false), pb::GraphDef::kOpFieldNumber)) {
      fail("op {} does not agree with the node that it is a part of",
           quote(parsed<pb::OpDef>(op->value, "an op").name()));
    }
  }
  if (const auto task = first_mismatch<pb::ModelTaskDef>(write_tasks(found, false), write_tasks(expected, false),
                                                         pb::ModelTaskDef::kTaskFieldNumber)) {
    fail("task {} does not agree with the node that it runs", task->position);
  }
}

void fold(Model& model) {
  if (std::none_of(model.ops.begin(), model.ops.end(), [](const Op& op) { return find_notes(op) != nullptr; })) return;
  try {
    Model guess = folded(model);
    require_same(model, unfolded(guess));
    model = std::move(guess);
  } catch (const Error& error) {
    add_defect(model, fmt::format("its portable form was changed after omc wrote it: {}", error.messages().front()));
  }
}

}  // namespace omc::om
