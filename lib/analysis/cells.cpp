#include "analysis/cells.h"

#include "analysis/dataflow.h"
#include "support/bytes.h"
#include "support/error.h"
#include "support/limits.h"

namespace omc::analysis {
namespace {

constexpr uint32_t kCellBytes = sizeof(uint32_t);
constexpr int kMostSteps = 8;                     // from a cell back to the gear's values
constexpr std::string_view kLookUp = "MapIndex";  // atc's kernel: the row of input 1 that equals input 0, or -1

}  // namespace

OutputRef source_of(const om::Model& model, const om::Input& input) {
  OutputRef from{input.source, input.port};
  for (size_t depth = 0; from.op && depth < limits::kNesting; ++depth) {
    const om::Op& op = model.ops[from.op];
    if (op.type != om::op_type::kMerge || !op.labels.empty() || from.port >= op.inputs.size()) break;
    from = {op.inputs[from.port].source, op.inputs[from.port].port};
  }
  return from;
}

std::string gear_input_bytes(const om::Gears& gears, uint32_t gear) {
  std::string bytes;
  for (const int64_t value : gears.values[gear]) append_number(bytes, static_cast<int32_t>(value));
  return bytes;
}

Cells::Cells(const om::Model& model) : model_(model) {
  for (const TaskId id : model.tasks.ids()) {
    if (model.tasks[id].copy && model.tasks[id].op) copies_[model.tasks[id].op].push_back(id);
  }
}

Cells::Content Cells::read(const om::Op& jump, std::optional<uint32_t> gear) const {
  if (jump.inputs.empty()) return {};
  uint32_t known = 0;
  bool all_known = true;
  for (uint32_t at = 0; at < kCellBytes; ++at) {
    const Byte byte = byte_of(source_of(model_, jump.inputs[0]), at, gear, 0);
    if (!byte.written) return {.fault = fmt::format("byte {} of its index is not sure to be written", at)};
    all_known &= byte.value.has_value();
    known |= uint32_t{byte.value.value_or(0)} << (8 * at);
  }
  if (all_known) return {known};
  if (known < jump.labels.size()) return {};
  return {.fault = fmt::format("its index is at least {} whatever the condition is, so it has no choice", known)};
}

Cells::Byte Cells::byte_of(OutputRef tensor, uint64_t at, std::optional<uint32_t> gear, int depth) const {
  if (!tensor.op || depth == kMostSteps || tensor.port >= model_.ops[tensor.op].outputs.size()) return {};
  const om::Op& op = model_.ops[tensor.op];
  if (copies_.contains(tensor.op)) return copied_byte(tensor, at, gear, depth);
  if (at >= data_bytes(op, tensor.port)) return {.written = false};
  if (op.type == om::op_type::kConst) return weight_at(op.outputs[tensor.port].desc.data_offset + at);
  if (!gear) return {};
  if (op.type == om::op_type::kData && op.name == om::kGearInput) {
    const std::string bytes = gear_input_bytes(*model_.gears, *gear);
    return at < bytes.size() ? Byte{static_cast<uint8_t>(bytes[at])} : Byte{.written = false};
  }
  const std::optional<uint32_t> row =
      op.type == kLookUp && at < kCellBytes ? table_row(op, *gear, depth) : std::nullopt;
  return row ? Byte{static_cast<uint8_t>(*row >> (8 * at))} : Byte{};
}

// The last copy to a byte counts, and only a stream's order makes one of them the last.
Cells::Byte Cells::copied_byte(OutputRef tensor, uint64_t at, std::optional<uint32_t> gear, int depth) const {
  const om::Op& op = model_.ops[tensor.op];
  const uint64_t address = model_.base_addr + op.outputs[tensor.port].offset + at;
  const om::Task* last = nullptr;
  for (const TaskId id : copies_.at(tensor.op)) {
    const om::Task& task = model_.tasks[id];
    if (address - task.copy->dst >= task.copy->count) continue;
    if (last != nullptr && last->stream != task.stream) return {.written = false};
    last = &task;
  }
  if (last == nullptr) return {.written = false};
  const uint64_t from = last->copy->src + (address - last->copy->dst);
  if (from - model_.weight_addr < model_.weight_size) return weight_at(from - model_.weight_addr);
  for (const om::Input& input : op.inputs) {
    const uint64_t inside = from - model_.base_addr - input.offset;
    if (input.is_const || inside >= data_bytes(input.desc)) continue;
    return byte_of(source_of(model_, input), inside, gear, depth + 1);
  }
  return {.written = false};
}

Cells::Byte Cells::weight_at(uint64_t offset) const {
  for (const om::WeightPiece& piece : model_.weights) {
    if (offset - piece.offset >= piece.data.size()) continue;
    return {static_cast<uint8_t>(piece.data.slice(offset - piece.offset, 1).read()[0])};
  }
  return {uint8_t{0}};
}

std::optional<uint32_t> Cells::table_row(const om::Op& look_up, uint32_t gear, int depth) const {
  if (look_up.inputs.size() < 2) return std::nullopt;
  const OutputRef key = source_of(model_, look_up.inputs[0]);
  const OutputRef table = source_of(model_, look_up.inputs[1]);
  const auto is_given = [&](OutputRef port) {
    return port.op && !copies_.contains(port.op) && model_.ops[port.op].inputs.empty();
  };
  if (!is_given(key) || !is_given(table)) return std::nullopt;
  const uint64_t row_bytes = model_.gears->values[gear].size() * sizeof(int32_t);
  for (uint32_t row = 0; row < model_.gears->values.size(); ++row) {
    uint64_t at = 0;
    for (; at < row_bytes; ++at) {
      const std::optional<uint8_t> wanted = byte_of(key, at, gear, depth + 1).value;
      const std::optional<uint8_t> found = byte_of(table, row * row_bytes + at, gear, depth + 1).value;
      if (!wanted || !found) return std::nullopt;
      if (wanted != found) break;
    }
    if (at == row_bytes) return row;
  }
  return UINT32_MAX;
}

}  // namespace omc::analysis
