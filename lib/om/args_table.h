#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "args/format.h"
#include "om/model.h"

// The table of arguments that the loader hands to a kernel, assembled from the file alone.
namespace omc::om {

enum class SlotKind : uint8_t {
  Input,       // index: a position in the owner's inputs, counting absent ones
  Output,      // index: a position in its outputs
  Workspace,   // index: a position in its workspaces
  Tiling,      // index: a position in Model::tilings. It lies in the weights, or the loader copies it
  Value,       // a custom value, or a word of a descriptor block that is no address
  Event,       // index: a memory event's id. The loader fills in the address of its cell
  Runtime,     // any other address that only the loader knows; the token says which
  Null,        // a placeholder, an absent input, an empty workspace, or {t} without tiling data
  Descriptor,  // index: where its block starts in ArgsTable::blocks. The loader fills in that address
};

// "input", "output", "workspace", "tiling", "value", "event", "runtime", "null" or "descriptor".
std::string_view name_of(SlotKind kind);

// Eight bytes of the table.
struct Slot {
  OpId owner;           // the task's op, or a member of that SuperKernel
  args::ArgDesc token;  // with stars expanded, except in {ws*}, and without a member's prefix
  SlotKind kind = SlotKind::Null;
  uint32_t index = 0;
  uint64_t value = 0;  // as in the file: base_addr or weight_addr plus an offset, a Value itself, and otherwise 0
};

struct ArgsTable {
  std::vector<Slot> slots;   // in the kernel's order; a member's slots are adjacent
  std::vector<Slot> blocks;  // the words of the descriptor blocks, which the loader places after the slots
  uint32_t head_bytes = 0;   // what precedes the slots in the task's args: the head of an AI CPU task with no format
};

// Whether assemble_args() applies: a KERNEL, ALL_KERNEL, CUSTOM_KERNEL or SUPER_KERNEL task with its payload and op.
bool has_args_table(const Task& task);

// Reads the task's args_format and the ops' offsets, never the task's `args`. Linear in the format and the table.
// Throws an Error where the load would fail; it names a member, and leaves naming the task to the caller.
ArgsTable assemble_args(const Model& model, const Task& task);

// The slots' values, as a task's `args` holds them.
std::string args_bytes(const ArgsTable& table);

// The slot's token, without a member's prefix: "{i0*}".
std::string token_of(const Slot& slot);
// The name of an Input's or Output's tensor, or "op:port" of its producer if it has none. Empty for other kinds.
std::string tensor_of(const Model& model, const Slot& slot);
// "input 0 (x)", "tiling data, 8 bytes", "value 42". Names are as in the file: pass it through printable() for a
// terminal.
std::string describe(const Model& model, const Slot& slot);

}  // namespace omc::om
