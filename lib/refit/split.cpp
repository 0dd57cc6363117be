#include "refit/split.h"

#include <algorithm>
#include <functional>
#include <map>

#include "emit/addresses.h"
#include "om/constants.h"
#include "om/task_fields.h"
#include "support/bytes.h"
#include "support/digest.h"
#include "support/error.h"
#include "support/text.h"
#include "target/soc.h"

namespace omc::refit {
namespace {

// A prefetch serves the next kernel on its stream, so it follows that kernel's constant. Whom an entry of an L2 table
// serves is not known.
void move_prefetches(const std::vector<Move>& moves, om::Model& model) {
  std::map<om::StreamId, om::OpId> next_op;
  for (size_t at = model.tasks.size(); at-- > 0;) {
    om::Task& task = model.tasks[om::TaskId(at)];
    if (task.kernel) next_op[task.stream] = task.op;
    const std::vector<om::HeldRange> ranges = om::held_ranges(task);
    for (size_t range = 0; range < ranges.size(); ++range) {
      for (const auto& [reader, offset] : moves) {
        if (ranges[range].address - (model.weight_addr + reader->offset) >= reader->data.size()) continue;
        if (task.type != om::TaskType::Cmo) {
          fail("the constant {} must be split, and omc cannot do that since an L2 table names it",
               quote(model.ops[reader->constant].name));
        }
        if (next_op[task.stream] != reader->op) continue;
        om::move_held_range(task, range, offset - reader->offset);
        break;
      }
    }
  }
}

}  // namespace

Edits plan_edits(const std::vector<Reader>& readers, const std::vector<std::optional<Match>>& matches,
                 uint64_t weight_bytes) {
  std::map<uint64_t, std::vector<size_t>> readers_at;
  for (size_t at = 0; at < readers.size(); ++at) readers_at[readers[at].offset].push_back(at);
  const auto changed = [&](size_t at) { return matches[at] && matches[at]->method.recipe->changed(); };

  Edits edits{.weight_bytes = weight_bytes};
  for (auto& [offset, sharing] : readers_at) {
    const auto first_changed = std::stable_partition(sharing.begin(), sharing.end(), std::not_fn(changed));
    std::map<std::string, uint64_t> offset_of_digest;
    if (first_changed != sharing.begin() && first_changed != sharing.end()) {
      offset_of_digest[sha256(readers[sharing.front()].data)] = offset;
    }
    for (auto at = first_changed; at != sharing.end(); ++at) {
      const Reader& reader = readers[*at];
      const Match& match = *matches[*at];
      const auto [entry, is_new] = offset_of_digest.try_emplace(sharing.size() > 1 ? match.new_digest() : "", offset);
      if (is_new && offset_of_digest.size() > 1) {
        entry->second = round_up(edits.weight_bytes, kBlockAlignment);
        // A kernel may read the padding that the descriptor's size includes.
        const uint64_t size = std::clamp(reader.desc->size, reader.data.size(), reader.data.size() + kBlockAlignment);
        edits.weight_bytes = round_up(entry->second + size, kBlockAlignment);
      }
      if (is_new) edits.patches.push_back({entry->second, &match});
      if (entry->second != offset) edits.moves.push_back({&reader, entry->second});
    }
  }
  std::ranges::sort(edits.patches, {}, &Patch::offset);
  return edits;
}

void apply_moves(const Edits& edits, om::Model& model) {
  move_prefetches(edits.moves, model);
  std::map<std::pair<om::OpId, uint64_t>, std::vector<om::InputRef>> leaving;
  for (const auto& [reader, offset] : edits.moves) {
    leaving[{reader->constant, offset}].push_back({reader->op, reader->input});
  }
  std::vector<om::ConstantSplit> splits;
  splits.reserve(leaving.size());
  for (const auto& [target, inputs] : leaving) splits.push_back({target.first, inputs, target.second});
  om::split_constants(model, splits);
  model.weight_size = edits.weight_bytes;
  emit::refresh_addresses(model);
}

}  // namespace omc::refit
