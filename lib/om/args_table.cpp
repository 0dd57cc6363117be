#include "om/args_table.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "args/token.h"
#include "om/attr_names.h"
#include "om/builtin_cpu.h"
#include "om/forms.h"
#include "om/hidden_inputs.h"
#include "om/ports.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::om {
namespace {

using args::AddrType;
using args::ArgDesc;
using args::Token;

constexpr uint64_t kOneTensor = uint64_t{1} << 32;  // the upper half of a descriptor's rank word

bool has_overflow_slot(const Op& op) {
  return (op.kernel && op.kernel->overflow_slot) || find_attr<int64_t>(op.attrs, attr::kOverflowType) != nullptr;
}

// Appends the slots of one op's tokens to a table.
class SlotWriter {
 public:
  SlotWriter(const Model& model, const Task& task, TaskType type, OpId owner, ArgsTable& table)
      : model_(model), type_(type), owner_(owner), op_(model.ops[owner]), tiling_(tiling_of(op_, task)), table_(table) {
    const auto is_absent = [](const Input& input) { return !input.source; };
    has_absent_ = std::any_of(op_.inputs.begin(), op_.inputs.end(), is_absent);
    for (uint32_t at = 0; has_absent_ && at < op_.inputs.size(); ++at) {
      if (op_.inputs[at].source) connected_.push_back(at);
    }
  }

  void add(const Token& token) {
    desc_ = token.desc;
    switch (desc_.addr_type) {
      case AddrType::InputInstance:
      case AddrType::OutputInstance: return add_instances(token);
      case AddrType::Input:
      case AddrType::Output:
      case AddrType::InputDesc:
      case AddrType::OutputDesc: return add_ports(token);
      case AddrType::Workspace: return add_workspaces(token);
      case AddrType::Tiling: return add_tiling(token);
      case AddrType::CustomValue: return put(slot(SlotKind::Value, 0, desc_.value()));
      case AddrType::Placeholder: return put(slot(SlotKind::Null));
      case AddrType::EventAddr: return put(slot(SlotKind::Event, desc_.ir_idx));
      case AddrType::TilingFfts: return;
      case AddrType::HiddenInput: return add_hidden_input(token);
      case AddrType::OverflowAddr:
        if (has_overflow_slot(op_)) put(slot(SlotKind::Runtime));
        return;
      default: return put(slot(SlotKind::Runtime));
    }
  }

 private:
  Slot slot(SlotKind kind, size_t index = 0, uint64_t value = 0) const {
    return {owner_, desc_, kind, static_cast<uint32_t>(index), value};
  }

  Slot tensor_slot(size_t at) const {
    if (args::is_output(desc_.addr_type)) return slot(SlotKind::Output, at, model_.base_addr + op_.outputs[at].offset);
    const Input& input = op_.inputs[at];
    if (!input.source) return slot(SlotKind::Null);
    return slot(SlotKind::Input, at, model_.address_of(input));
  }

  void put(const Slot& added) { put(added, table_.slots); }
  void put(const Slot& added, std::vector<Slot>& into) {
    if (into.size() == limits::kArgSlots) fail("the args table has more than the limit of {} slots", limits::kArgSlots);
    into.push_back(added);
  }

  void add_instances(const Token& token) {
    const bool inputs = args::is_input(desc_.addr_type);
    const bool skips = inputs && has_absent_;
    const size_t count = skips ? connected_.size() : inputs ? op_.inputs.size() : op_.outputs.size();
    const auto [begin, end] = args::named_range(token, count);
    desc_.folded = 0;
    for (size_t instance = begin; instance < end; ++instance) {
      desc_.ir_idx = static_cast<int32_t>(instance);
      put(tensor_slot(skips ? connected_[instance] : instance));
    }
  }

  void add_ports(const Token& token) {
    const bool inputs = args::is_input(desc_.addr_type);
    const bool descriptor = args::is_descriptor(desc_.addr_type);
    std::optional<Ports>& ports = inputs ? input_ports_ : output_ports_;
    if (!ports) ports.emplace(op_, inputs);
    const auto [begin, end] = args::named_range(token, ports->size());
    for (size_t port = begin; port < end; ++port) {
      const PortSpan span = (*ports)[port];
      desc_.ir_idx = static_cast<int32_t>(port);
      desc_.folded = (span.dynamic || descriptor) && (token.desc.folded || token.desc.ir_idx < 0);
      if (descriptor) {
        add_descriptor(span);
      } else if (span.count == 0 && !span.dynamic) {
        put(slot(SlotKind::Null));
      } else {
        for (size_t at = span.first; at < span.first + span.count; ++at) put(tensor_slot(at));
      }
    }
  }

  // A block is the byte offset of its addresses, each tensor's rank and dims, and then those addresses.
  void add_descriptor(const PortSpan& span) {
    std::vector<Slot>& blocks = table_.blocks;
    const size_t start = blocks.size();
    const auto put_word = [&](uint64_t word) { put(slot(SlotKind::Value, 0, word), blocks); };
    put(slot(SlotKind::Descriptor, start));
    put_word(0);
    for (size_t at = span.first; at < span.first + span.count; ++at) {
      const Shape& shape = (args::is_input(desc_.addr_type) ? op_.inputs[at].desc : op_.outputs[at].desc).type.shape;
      put_word(kOneTensor | std::max<uint64_t>(shape.size(), 1));
      if (shape.empty()) put_word(1);
      for (const int64_t dim : shape) put_word(dim);
    }
    blocks[start].value = (blocks.size() - start) * sizeof(uint64_t);
    for (size_t at = span.first; at < span.first + span.count; ++at) put(tensor_slot(at), blocks);
  }

  void add_workspaces(const Token& token) {
    const bool all = desc_.ir_idx < 0;
    const size_t begin = all ? 0 : desc_.ir_idx;
    const size_t end = all ? op_.workspaces.size() : begin + 1;
    if (end > op_.workspaces.size()) {
      fail("args token {} is out of range: the operator has {}, numbered from 0", quote(token.text),
           count_of(op_.workspaces.size(), "workspace"));
    }
    if (all && type_ == TaskType::CustomKernel && end > args::kReservedWorkspaces) {
      fail("args token {} has room for {} workspaces in a declared launch, and the operator has {}; name each one",
           quote(token.text), args::kReservedWorkspaces, end);
    }
    desc_.folded = 0;
    for (size_t at = begin; at < end; ++at) {
      const Workspace& workspace = op_.workspaces[at];
      // The loader passes null for an empty one, whatever its offset.
      put(workspace.size == 0 ? slot(SlotKind::Null)
                              : slot(SlotKind::Workspace, at, model_.base_addr + workspace.offset));
    }
  }

  void add_hidden_input(const Token& token) {
    if (!group_count_) group_count_ = communication_groups(op_.attrs).size();
    if (is_group_context(desc_) && static_cast<size_t>(desc_.ir_idx) >= *group_count_) {
      fail("args token {} is out of range: the operator has {}, numbered from 0", quote(token.text),
           count_of(*group_count_, "communication group"));
    }
    put(slot(SlotKind::Runtime));
  }

  void add_tiling(const Token& token) {
    if (tiling_ && !model_.tilings.at(*tiling_).data.empty()) {
      return put(slot(SlotKind::Tiling, *tiling_, op_.tiling_offset ? model_.weight_addr + *op_.tiling_offset : 0));
    }
    if (type_ == TaskType::SuperKernel) fail("args token {} needs tiling data, and there is none", quote(token.text));
    put(slot(SlotKind::Null));
  }

  const Model& model_;
  TaskType type_;
  OpId owner_;
  const Op& op_;
  std::optional<uint32_t> tiling_;
  ArgsTable& table_;
  ArgDesc desc_;  // of the slot being written
  bool has_absent_ = false;
  std::vector<uint32_t> connected_;  // the inputs that are not absent; filled only if some are
  std::optional<size_t> group_count_;
  std::optional<Ports> input_ports_;
  std::optional<Ports> output_ports_;
};

// Finds the ops of a SuperKernel's sub-graph by their ids.
class Members {
 public:
  Members(const Model& model, OpId parent) : model_(model), parent_(parent) {}

  OpId owner_of(const Token& token) {
    if (token.op_id == args::kNoMember) return parent_;
    // Ids normally run on from the SuperKernel's own.
    const uint64_t usual = parent_.index() + (static_cast<uint64_t>(token.op_id) - model_.ops[parent_].id);
    if (is_member(usual) && model_.ops[OpId(usual)].id == token.op_id) return OpId(usual);
    if (by_id_.empty()) {
      for (const OpId id : model_.inner_ops(parent_)) by_id_.emplace(model_.ops[id].id, id);
    }
    const auto found = by_id_.find(token.op_id);
    if (found == by_id_.end()) {
      fail("args token {} names op {}, which is not in the SuperKernel's sub-graph", quote(token.text), token.op_id);
    }
    return found->second;
  }

 private:
  bool is_member(uint64_t at) const { return at < model_.ops.size() && model_.ops[OpId(at)].parent == parent_; }

  const Model& model_;
  OpId parent_;
  std::unordered_map<int64_t, OpId> by_id_;
};

// The loader groups the tokens by their owner, in order of first appearance.
void assemble_super_kernel(const Model& model, const Task& task, ArgsTable& table) {
  std::string_view format = task.kernel->args_format;
  if (format.empty()) fail("a SUPER_KERNEL task needs an args_format, and this one's is empty");
  Members members(model, task.op);
  std::vector<std::pair<OpId, std::vector<Token>>> groups;
  std::unordered_map<uint32_t, size_t> group_of;
  while (!format.empty()) {
    const Token token = args::take_token(format);
    const OpId owner = members.owner_of(token);
    const auto [group, is_new] = group_of.try_emplace(owner.index(), groups.size());
    if (is_new) groups.emplace_back(owner, std::vector<Token>());
    groups[group->second].second.push_back(token);
  }
  for (const auto& [owner, tokens] : groups) {
    try {
      SlotWriter writer(model, task, task.type, owner, table);
      for (const Token& token : tokens) {
        if (owner != task.op) args::to_member(token.op_id, token.desc);  // its index must survive the conversion
        writer.add(token);
      }
    } catch (const Error& error) {
      if (owner == task.op) throw;
      throw error.within("member " + quote(model.ops[owner].name));
    }
  }
}

bool suits_declared_launch(AddrType type) {
  return args::is_instance(type) || type == AddrType::Workspace || type == AddrType::CustomValue ||
         type == AddrType::Placeholder;
}

}  // namespace

bool has_args_table(const Task& task) {
  return task.kernel && task.op &&
         (task.type == TaskType::Kernel || task.type == TaskType::AllKernel || task.type == TaskType::CustomKernel ||
          task.type == TaskType::SuperKernel);
}

ArgsTable assemble_args(const Model& model, const Task& task) {
  if (!has_args_table(task) || task.op.index() >= model.ops.size()) fail("the task names no kernel or no op");
  ArgsTable table;
  if (task.type == TaskType::SuperKernel) {
    assemble_super_kernel(model, task, table);
    return table;
  }

  const TaskType type = stored_type(model, task);
  const bool declared = type == TaskType::CustomKernel;
  std::string_view format = task.kernel->args_format;
  if (format.empty() && !declared) {
    const bool cpu = is_ai_cpu(task.kernel->kernel_type);
    table.head_bytes = cpu ? kAiCpuHeadBytes : 0;
    format = cpu ? "{i_instance*}{o_instance*}" : "{i_instance*}{o_instance*}{ws*}";
  }
  table.slots.reserve(8);
  SlotWriter writer(model, task, type, task.op, table);
  while (!format.empty()) {
    const Token token = args::take_token(format);
    if (token.op_id != args::kNoMember) fail("args token {} belongs only in a SUPER_KERNEL task", quote(token.text));
    if (declared && !suits_declared_launch(token.desc.addr_type)) {
      fail(
          "a declared launch cannot take args token {}; use {{i_instanceK*}}, {{o_instanceK*}}, {{wsK*}}, {{#V}} or "
          "{{}}",
          quote(token.text));
    }
    writer.add(token);
  }
  return table;
}

std::string args_bytes(const ArgsTable& table) {
  std::string bytes(table.slots.size() * sizeof(uint64_t), '\0');
  for (size_t at = 0; at < table.slots.size(); ++at) {
    std::memcpy(&bytes[at * sizeof(uint64_t)], &table.slots[at].value, sizeof(uint64_t));
  }
  return bytes;
}

}  // namespace omc::om
