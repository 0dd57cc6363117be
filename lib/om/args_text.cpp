// The slots of an args table, in words.

#include "args/token.h"
#include "om/args_table.h"
#include "om/ports.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::om {
namespace {

using args::AddrType;

std::string describe_runtime(const args::ArgDesc& token) {
  switch (token.addr_type) {
    case AddrType::FftsAddr: return "hardware sync address";
    case AddrType::OverflowAddr: return "overflow buffer";
    case AddrType::HiddenInput: return fmt::format("communication context {}", token.ir_idx);
    case AddrType::OpType: return "operator type in the device tiling context";
    default: return "device tiling context";
  }
}

std::string describe_null(AddrType type) {
  if (type == AddrType::Placeholder) return "placeholder";
  if (type == AddrType::Workspace) return "null (empty workspace)";
  return type == AddrType::Tiling ? "null (no tiling data)" : "null (absent tensor)";
}

}  // namespace

std::string_view name_of(SlotKind kind) {
  constexpr std::string_view kNames[] = {"input", "output",  "workspace", "tiling",    "value",
                                         "event", "runtime", "null",      "descriptor"};
  return kNames[static_cast<size_t>(kind)];
}

std::string token_of(const Slot& slot) { return args::to_string(slot.token); }

std::string tensor_of(const Model& model, const Slot& slot) {
  const Op& op = model.ops[slot.owner];
  if (slot.kind == SlotKind::Output) return tensor_name(op, slot.index);
  if (slot.kind != SlotKind::Input) return "";
  const Input& input = op.inputs[slot.index];
  return input.desc.name.empty() ? tensor_name(model.ops[input.source], input.port) : input.desc.name;
}

std::string describe(const Model& model, const Slot& slot) {
  switch (slot.kind) {
    case SlotKind::Input:
    case SlotKind::Output: return fmt::format("{} {} ({})", name_of(slot.kind), slot.index, tensor_of(model, slot));
    case SlotKind::Workspace:
      return fmt::format("workspace {}, {}", slot.index,
                         count_of(model.ops[slot.owner].workspaces[slot.index].size, "byte"));
    case SlotKind::Tiling: return "tiling data, " + count_of(model.tilings[slot.index].data.size(), "byte");
    case SlotKind::Value: return fmt::format("value {}", slot.value);
    case SlotKind::Event: return fmt::format("cell of memory event {}", slot.index);
    case SlotKind::Runtime: return describe_runtime(slot.token);
    case SlotKind::Descriptor:
      return fmt::format("shapes and addresses of {} port {}",
                         args::is_input(slot.token.addr_type) ? "input" : "output", slot.token.ir_idx);
    case SlotKind::Null: break;
  }
  return describe_null(slot.token.addr_type);
}

}  // namespace omc::om
