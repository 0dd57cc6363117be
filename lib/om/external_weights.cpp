#include "om/external_weights.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <utility>

#include "om/args_table.h"
#include "om/codec.h"
#include "om/unfold.h"
#include "om/weight_files.h"
#include "support/bytes.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/text.h"
#include "target/soc.h"

namespace omc::om {
namespace {

constexpr std::string_view kFileConstant = "FileConstant";
constexpr std::string_view kLocation = "location";
constexpr std::string_view kOffset = "offset";
constexpr std::string_view kLength = "length";
// The loader allocates memory for each FileConstant op. So where several Const ops have the same bytes, only the first
// becomes one. The others become views of it, with this mark.
constexpr std::string_view kSameConstant = "_omc_same_constant";
constexpr std::string_view kView = "Reshape";

// Where the bytes that may be read of a piece end, rounded up to a block.
uint64_t end_of(const WeightPiece& piece, const Model& model) {
  return round_up(piece.offset + padded_size(piece.data.size(), closest_soc(model.soc_version)), kBlockAlignment);
}

// The position of the last piece that starts at or before `offset`, if there is one.
std::optional<size_t> piece_at(const std::vector<WeightPiece>& pieces, uint64_t offset) {
  const auto after = std::ranges::upper_bound(pieces, offset, {}, &WeightPiece::offset);
  return after == pieces.begin() ? std::nullopt : std::optional<size_t>(after - pieces.begin() - 1);
}

// Calls `use` with each field of the op that holds an offset in the weights.
template <typename OpType, typename Use>
void for_each_weight_offset(OpType& op, const Use& use) {
  for (auto& input : op.inputs) {
    if (!input.is_const) continue;
    use(input.offset);
    use(input.desc.data_offset);
  }
  for (auto& output : op.outputs) {
    if (!op.foreign()) use(output.desc.data_offset);
  }
  if (op.tiling_offset) use(*op.tiling_offset);
}

std::vector<bool> pieces_that_can_leave(const Model& model) {
  std::vector<bool> leaves(model.weights.size());
  for (const Op& op : model.ops) {
    const auto piece =
        op.kind() == OpKind::Const ? piece_at(model.weights, op.outputs[0].desc.data_offset) : std::nullopt;
    if (piece) leaves[*piece] = true;
  }
  const auto keep = [&](uint64_t offset) {
    if (const auto piece = piece_at(model.weights, offset)) leaves[*piece] = false;
  };
  for (const Op& op : model.ops) {
    for_each_weight_offset(op, [&](uint64_t offset) {
      const auto piece = piece_at(model.weights, offset);
      if (!piece) return;
      const WeightPiece& whole = model.weights[*piece];
      // A gear's constant may be only the front of a larger gear's, and a file holds exactly one tensor.
      const bool is_front = op.kind() == OpKind::Const && op.outputs[0].desc.type.known_bytes() < whole.data.size();
      if (offset != whole.offset || is_front || op.kind() == OpKind::ControlFlow) keep(offset);
    });
  }
  for (const Task& task : model.tasks) {
    if (task.copy && task.copy->src >= model.weight_addr) keep(task.copy->src - model.weight_addr);
  }
  return leaves;
}

// The loader builds each args table anew from the ops, but the file's own copy is to agree with it.
void refresh_weight_slots(const Model& model, Task& task) {
  const ArgsTable table = assemble_args(model, task);
  std::string& args = task.kernel->args;
  size_t at = table.head_bytes;
  for (const Slot& slot : table.slots) {
    const bool is_address = slot.kind == SlotKind::Input || slot.kind == SlotKind::Tiling;
    if (is_address && slot.value >= model.weight_addr && at + sizeof slot.value <= args.size()) {
      std::memcpy(&args[at], &slot.value, sizeof slot.value);
    }
    at += sizeof slot.value;
  }
}

// As in atc's files. Models that share a session of the loader must not have two weights of one name.
std::string name_suffix(std::string_view file) {
  return std::string(file.substr(std::min(file.find('_'), file.size())));
}

bool is_file_constant(const Op& op) { return !op.foreign() && op.type == kFileConstant; }

// Turns the op into a Const, and returns its weight.
WeightPiece fold_file_constant(Op& op, const Model& model, const Path& folder) {
  const auto* location = find_attr<std::string>(op.attrs, kLocation);
  const auto* length = find_attr<int64_t>(op.attrs, kLength);
  if (location == nullptr || length == nullptr || op.outputs.size() != 1 || *length <= 0 ||
      op.outputs[0].desc.type.known_bytes() != static_cast<uint64_t>(*length) ||
      op.outputs[0].desc.size < static_cast<uint64_t>(*length)) {
    fail("op {} lacks its location, or its length is not that of its tensor", quote(op.name));
  }
  WeightPiece piece{.offset = op.outputs[0].offset - model.weight_addr, .file = Path(*location).filename()};
  piece.data = weight_in_file(folder / piece.file, *length);
  if (const std::string suffix = name_suffix(piece.file); op.name.ends_with(suffix)) {
    op.name.resize(op.name.size() - suffix.size());
  }
  op.type = op_type::kConst;
  op.attrs.clear();
  return piece;
}

Model folded(Model model, const Path& folder) {
  std::map<uint64_t, WeightPiece> pieces;  // by key
  for (Op& op : model.ops) {
    if (is_file_constant(op)) {
      WeightPiece piece = fold_file_constant(op, model, folder);
      pieces.emplace(op.outputs[0].offset, std::move(piece));
    } else if (!op.foreign() && op.outputs.size() == 1 && find_attr<bool>(op.attrs, kSameConstant) != nullptr) {
      op.type = op_type::kConst;
      op.inputs.clear();
      erase_attr(op.attrs, kSameConstant);
    }
  }
  const uint64_t inside = model.weight_size;
  if (!model.weights.empty()) {
    model.weights[0].data = model.weights[0].data.slice(0, std::min(inside, model.weights[0].data.size()));
  }
  std::set<std::string> files;
  for (const auto& [key, piece] : pieces) {
    const bool fits = piece.offset == model.weight_size && piece.offset <= limits::kTensorBytes * limits::kNodes;
    if (!fits || key < model.memory_size || piece.file.empty() || !files.insert(piece.file).second) {
      fail("the weight {} has a wrong key, or shares its file", quote(piece.file));
    }
    model.weight_size = end_of(piece, model);
    model.weights.push_back(piece);
  }
  for (const Task& task : model.tasks) {
    if (task.copy && task.copy->src + task.copy->count > model.weight_addr + inside) {
      fail("a copy reads past weight_size");
    }
  }
  for (Op& op : model.ops) {
    for (Input& input : op.inputs) {
      if (input.is_const || !pieces.contains(input.offset)) continue;
      input.is_const = true;
      input.desc.data_offset = input.offset -= model.weight_addr;
    }
    for (Output& output : op.outputs) {
      if (pieces.contains(output.offset)) output.desc.data_offset = std::exchange(output.offset, 0) - model.weight_addr;
    }
  }
  return model;
}

}  // namespace

void move_weights_out(Model& model) {
  const std::vector<bool> leaves = pieces_that_can_leave(model);
  const std::vector<WeightPiece> old = std::exchange(model.weights, {});
  std::vector<uint64_t> new_offsets(old.size());
  model.weight_size = kBlockAlignment;
  for (const bool outside : {false, true}) {
    for (size_t at = 0; at < old.size(); ++at) {
      if (leaves[at] != outside) continue;
      new_offsets[at] = model.weight_size;
      model.weights.push_back({model.weight_size, old[at].data, outside ? weight_file_name(old[at].data) : ""});
      model.weight_size = end_of(model.weights.back(), model);
    }
  }
  const auto move = [&](uint64_t& offset) {
    if (const auto piece = piece_at(old, offset)) offset += new_offsets[*piece] - old[*piece].offset;
  };
  for (Op& op : model.ops) for_each_weight_offset(op, move);
  for (Task& task : model.tasks) {
    if (has_args_table(task)) refresh_weight_slots(model, task);
    if (!task.copy || task.copy->src < model.weight_addr) continue;
    move(task.copy->src -= model.weight_addr);
    task.copy->src += model.weight_addr;
  }
}

Model with_file_constants(Model model) {
  struct External {
    WeightPiece piece;
    OpId op;  // its FileConstant, once there is one
  };
  std::map<uint64_t, External> externals;  // by offset
  for (const WeightPiece& piece : model.weights) {
    if (!piece.file.empty()) externals.emplace(piece.offset, External{piece});
  }
  if (externals.empty()) return model;
  std::erase_if(model.weights, [](const WeightPiece& piece) { return !piece.file.empty(); });
  model.weight_size = externals.begin()->first;

  for (const OpId id : model.ops.ids()) {
    Op& op = model.ops[id];
    // Whether the port lies outside the file. The loader could not find a place inside such a weight.
    const auto is_outside = [&](const TensorDesc& desc) {
      if (desc.data_offset < model.weight_size) return false;
      const auto found = externals.find(desc.data_offset);
      if (found == externals.end() || desc.type.known_bytes() > found->second.piece.data.size()) {
        fail("op {} has a constant that is not at the start of an external weight, or is larger", quote(op.name));
      }
      return true;
    };
    if (op.kind() == OpKind::Const && !op.outputs.empty() && is_outside(op.outputs[0].desc)) {
      const TensorDesc& desc = op.outputs[0].desc;
      auto& [piece, first] = externals.at(desc.data_offset);
      if (first) {
        op.type = kView;
        op.inputs = {{first, 0, desc, desc.data_offset, true}};
        op.attrs.push_back({std::string(kSameConstant), true});
      } else {
        first = id;
        op.type = kFileConstant;
        op.name += name_suffix(piece.file);
        op.attrs = {{std::string(kLocation), piece.file},
                    {std::string(kOffset), int64_t{0}},
                    {std::string(kLength), static_cast<int64_t>(piece.data.size())}};
      }
    }
    for (Input& input : op.inputs) {
      if (!input.is_const || !is_outside(input.desc)) continue;
      input.is_const = false;
      input.offset = model.weight_addr + std::exchange(input.desc.data_offset, 0);
    }
    for (Output& output : op.outputs) {
      if (!op.foreign() && is_outside(output.desc)) {
        output.offset = model.weight_addr + std::exchange(output.desc.data_offset, 0);
      }
    }
  }
  return model;
}

void fold_file_constants(Model& model, const Path& folder) {
  if (std::none_of(model.ops.begin(), model.ops.end(), is_file_constant)) return;
  try {
    Model guess = folded(model, folder);
    require_same(model, with_file_constants(guess));
    model = std::move(guess);
  } catch (const Error& error) {
    add_defect(model, fmt::format("its external weights were changed after omc wrote it: {}", error.what()));
  }
}

}  // namespace omc::om
