#include "lift/paper_memory.h"

#include <algorithm>

#include "analysis/actors.h"

namespace omc::lift {

using analysis::ByteRange;
using analysis::Touches;

PaperMemory::PaperMemory(const om::Model& model) : model_(model) {
  for (const om::OpId id : model.ops.ids()) {
    const om::Op& op = model.ops[id];
    if (op.parent || op.kind() != om::OpKind::Input) continue;
    for (uint32_t port = 0; port < op.outputs.size(); ++port) {
      write(op.outputs[port].offset, {.writer = id, .port = port, .size = analysis::data_bytes(op, port)});
    }
  }
}

void PaperMemory::write(uint64_t start, Piece piece) {
  written_.claim(ByteRange::at(start, piece.size), {start, piece});
}

Pieces PaperMemory::read_offsets(ByteRange bytes) const {
  Pieces pieces;
  written_.visit(bytes, [&](const auto& found, ByteRange part) {
    auto [start, piece] = found;
    if (piece.writer || piece.is_constant) piece.offset += part.begin - start;
    piece.size = part.size();
    pieces.push_back(piece);
  });
  return pieces;
}

Pieces PaperMemory::read(const om::Input& input) const {
  const uint64_t size = analysis::data_bytes(model_, input);
  // The loader takes the place of a constant from the reader's descriptor.
  if (input.is_const) return {{.is_constant = true, .offset = input.desc.data_offset, .size = size}};
  return input.source ? read_offsets(ByteRange::at(input.offset, size)) : Pieces();
}

Pieces PaperMemory::read_address(uint64_t address, uint64_t size) const {
  if (address - model_.base_addr < model_.memory_size)
    return read_offsets(ByteRange::at(address - model_.base_addr, size));
  const bool in_weights = address - model_.weight_addr < model_.weight_size;
  return {{.is_constant = in_weights, .offset = in_weights ? address - model_.weight_addr : address, .size = size}};
}

PaperMemory::Touched PaperMemory::run(const analysis::Actor& actor) {
  const om::Op& op = model_.ops[actor.op];
  const Touches touches(model_, actor);
  Touched touched;
  const auto write_port = [&](size_t port, ByteRange bytes) {
    write(bytes.begin, {.writer = actor.op, .port = static_cast<uint32_t>(port), .size = bytes.size()});
    touched.writes.push_back(bytes);
  };
  uint32_t instance = 0;
  for (const om::Input& input : op.inputs) {
    if (input.source && touches.reads_input(instance++)) touched.reads.push_back(read(input));
  }
  const auto* cleared = find_attr<std::vector<int64_t>>(op.attrs, "atomic_output_index");
  for (uint32_t port = 0; port < op.outputs.size(); ++port) {
    const ByteRange bytes = ByteRange::at(op.outputs[port].offset, analysis::data_bytes(op.outputs[port].desc));
    if (cleared != nullptr && std::ranges::count(*cleared, port) > 0) touched.reads.push_back(read_offsets(bytes));
    if (touches.output(port) == Touches::Mode::Write) write_port(port, bytes);
  }
  for (uint32_t slot = 0; slot < op.workspaces.size(); ++slot) {
    const ByteRange bytes = ByteRange::at(op.workspaces[slot].offset, op.workspaces[slot].size);
    if (touches.workspace(slot) == Touches::Mode::Write) write_port(op.outputs.size() + slot, bytes);
  }
  return touched;
}

void PaperMemory::hand_on(const om::CopyTask& copy) {
  uint64_t target = copy.dst - model_.base_addr;
  for (const Piece& piece : read_address(copy.src, copy.count)) {
    write(target, piece);
    target += piece.size;
  }
}

}  // namespace omc::lift
