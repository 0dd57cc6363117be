// Visits the buffers in a possible order of writing, and keeps the last owner of every byte. Invariant: all uses of a
// byte's earlier owners end before its last owner is written, so a new buffer need only be held against last owners.
// Costs O(buffers x log buffers + overlaps x chains). Weakness: see verify/reader_index.cpp.
#include <algorithm>
#include <unordered_map>

#include "analysis/names.h"
#include "analysis/owners.h"
#include "support/error.h"
#include "support/limits.h"
#include "support/prefetch.h"
#include "support/text.h"
#include "target/soc.h"
#include "verify/checks.h"
#include "verify/reader_index.h"

namespace omc::verify {
namespace {

constexpr size_t kFewReaders = 16;
constexpr uint64_t kMostPadding = 32;
constexpr size_t kMostComparisons = 16 * limits::kDataflowEntries;

class RaceCheck {
 public:
  RaceCheck(const Analysis& analysis, Findings& findings)
      : analysis_(analysis), model_(analysis.model), flow_(analysis.flow), findings_(findings) {}

  void run() {
    // That order is not the one of the buffers in memory.
    constexpr size_t kDistance = 8;
    const auto ranked = in_order_of_writing();
    for (size_t at = 0; at < ranked.size(); ++at) {
      if (at + 2 * kDistance < ranked.size()) {
        prefetch(&flow_.buffers[ranked[at + 2 * kDistance].second]);
        prefetch(flow_.buffers[ranked[at + kDistance].second].writers.data());
        prefetch(flow_.buffers[ranked[at + kDistance].second].readers.data());
      }
      claim(ranked[at].second);
    }
  }

 private:
  // Each with the rank of its first writer.
  std::vector<std::pair<uint32_t, BufferId>> in_order_of_writing() const {
    std::vector<std::pair<uint32_t, BufferId>> ranked;
    ranked.reserve(flow_.buffers.size());
    for (const BufferId id : flow_.buffers.ids()) {
      const Buffer& buffer = flow_.buffers[id];
      if (buffer.bytes.empty() || (buffer.writers.empty() && buffer.kind != BufferKind::Input)) continue;
      uint32_t rank = buffer.writers.empty() ? 0 : Ordering::kNever;
      for (const ActorId writer : buffer.writers)
        rank = std::min(rank, analysis_.order.rank(flow_.task_of(writer)) + 1);
      ranked.emplace_back(rank, id);
    }
    std::sort(ranked.begin(), ranked.end());
    return ranked;
  }

  void claim(BufferId id) {
    const ByteRange bytes = flow_.buffers[id].bytes;
    BufferId reported;
    owners_.visit(bytes, [&](BufferId owner, ByteRange shared) {
      if (owner && owner != reported && !is_safe(owner, id, shared)) reported = owner;
    });
    owners_.claim(bytes, id);
  }

  // atc also lays tensors end to end in ways that its files do not spell out.
  bool share_only_padding(const Buffer& a, const Buffer& b, ByteRange shared) const {
    const Buffer& low = a.bytes.begin < b.bytes.begin ? a : b;
    return shared.begin % kBlockAlignment != 0 && low.bytes.end - shared.begin <= kMostPadding &&
           a.bytes.begin != b.bytes.begin && model_.ops[a.op].foreign() && model_.ops[b.op].foreign();
  }

  // Reports it if not.
  bool is_safe(BufferId old_id, BufferId new_id, ByteRange shared) {
    const Buffer& old = flow_.buffers[old_id];
    const Buffer& made = flow_.buffers[new_id];
    if (share_only_padding(old, made, shared)) return true;
    const bool replaces = std::find(made.replaces.begin(), made.replaces.end(), old_id) != made.replaces.end();
    if (made.writers.empty()) return lasting(old, made, shared, "is a graph input too");
    if (old.holds_input && !(replaces && made.alias)) return lasting(old, made, shared, "belongs to the caller");
    if (old.returned.overlaps(shared)) return lasting(old, made, shared, "is a graph output");
    if (made.cleared_by && made.cleared_by != old_id)
      return lasting(old, made, shared, "has replaced the value that it must start with");
    for (const ActorId writer : made.writers) {
      spend(old.writers.size() + 1);
      for (const ActorId earlier : old.writers) {
        if (!analysis_.before(earlier, writer) && !(replaces && feeds(earlier, writer))) {
          return race(old, earlier, "writing", made, writer, shared);
        }
      }
      for (const Read& read : reads_to_check(old_id, shared, writer)) {
        if (!read.bytes.overlaps(shared) || analysis_.before(read.actor, writer)) continue;
        // The launches of an aliasing op count as readers of the alias, and are ordered as such.
        if (replaces && (made.alias ? flow_.actors[read.actor].op == made.op : read.actor == writer)) continue;
        if (replaces && made.alias && feeds(read.actor, writer)) continue;
        return race(old, read.actor, "reading", made, writer, shared);
      }
    }
    return true;
  }

  void spend(size_t comparisons) {
    if ((comparisons_ += comparisons) <= kMostComparisons) return;
    fail("too many tasks share the same bytes to analyse: more than {} pairs", kMostComparisons);
  }

  // A member that starts early still waits before it touches its inputs, and so before it updates one where it lies.
  bool feeds(ActorId first, ActorId second) const { return analysis_.keeps({first, second}); }

  // The result lasts until the next call.
  const std::vector<Read>& reads_to_check(BufferId id, ByteRange bytes, ActorId writer) {
    const Buffer& buffer = flow_.buffers[id];
    const bool has_few = buffer.readers.size() <= kFewReaders;
    if (!has_few) {
      const ReaderIndex& index = reader_indexes_.try_emplace(id.index(), analysis_, buffer).first->second;
      suspects_ = index.suspects(bytes, writer, comparisons_);
    }
    const std::vector<Read>& reads = has_few ? buffer.readers : suspects_;
    spend(reads.size());
    return reads;
  }

  bool race(const Buffer& old, ActorId user, std::string_view use, const Buffer& made, ActorId writer,
            ByteRange shared) {
    findings_.add(Check::Memory, [&] {
      Finding finding{.tasks = {flow_.task_of(user), flow_.task_of(writer)},
                      .tensors = {name_of(model_, old), name_of(model_, made)},
                      .bytes = shared};
      finding.message = fmt::format("{} writes {} to {} while {} {} {} there", describe(model_, flow_, writer),
                                    quote(finding.tensors[1]), to_string(shared),
                                    user == writer ? "it is" : describe(model_, flow_, user) + " may still be", use,
                                    quote(finding.tensors[0]));
      const bool can_order = user != writer && !analysis_.before(writer, user);
      finding.fix = (can_order ? ordering_fix(analysis_, flow_.task_of(user), flow_.task_of(writer)) + "; or " : "") +
                    "give one of the two other bytes";
      return finding;
    });
    return false;
  }

  bool lasting(const Buffer& old, const Buffer& made, ByteRange shared, std::string_view why) {
    findings_.add(Check::Memory, [&] {
      Finding finding{.tensors = {name_of(model_, old), name_of(model_, made)}, .bytes = shared};
      std::string who = "the caller";
      if (!made.writers.empty()) {
        who = describe(model_, flow_, made.writers.front());
        finding.tasks = {flow_.task_of(made.writers.front())};
      }
      finding.message = fmt::format("{} writes {} to {}, where {} {}", who, quote(finding.tensors[1]),
                                    to_string(shared), quote(finding.tensors[0]), why);
      finding.fix = "give one of the two other bytes";
      return finding;
    });
    return false;
  }

  const Analysis& analysis_;
  const om::Model& model_;
  const Dataflow& flow_;
  Findings& findings_;
  analysis::Owners<BufferId> owners_;
  std::unordered_map<uint32_t, ReaderIndex> reader_indexes_;
  std::vector<Read> suspects_;
  size_t comparisons_ = 0;
};

// For each buffer, whether it is a graph input or output, or shares its bytes with one through aliases or a fill.
IdVector<BufferId, bool> interface_buffers(const Dataflow& flow) {
  IdVector<BufferId, BufferId> root(flow.buffers.size());
  IdVector<BufferId, bool> shown(flow.buffers.size());
  for (const BufferId id : flow.buffers.ids()) {
    const Buffer& buffer = flow.buffers[id];
    root[id] = buffer.replaces.empty() ? id : root[buffer.replaces.front()];
    if (buffer.holds_input || !buffer.returned.empty()) shown[root[id]] = true;
  }
  for (const BufferId id : flow.buffers.ids()) {
    shown[id] = shown[root[id]];
    const BufferId filled = flow.buffers[id].cleared_by;
    if (shown[id] && filled && flow.buffers[filled].kind == BufferKind::Tensor) shown[filled] = true;
  }
  return shown;
}

// In files older than atc 7 the zero-copy bytes need not be the top ones. These attributes came with the rule.
bool has_zero_copy_tail(const om::Model& model) {
  const auto is_marked = [](const auto& port) { return port.desc.zero_copy; };
  return !model.foreign() || find_attr<std::vector<std::vector<int64_t>>>(model.attrs, "sub_memory_info") != nullptr ||
         std::ranges::any_of(model.ops, [&](const om::Op& op) {
           return std::ranges::any_of(op.outputs, is_marked) || std::ranges::any_of(op.inputs, is_marked);
         });
}

void check_placement(const Analysis& analysis, Findings& findings) {
  const om::Model& model = analysis.model;
  const ByteRange tail{model.zero_copy_start(), model.memory_size};
  const bool has_tail = has_zero_copy_tail(model);
  const IdVector<BufferId, bool> is_interface = interface_buffers(analysis.flow);
  for (const BufferId id : analysis.flow.buffers.ids()) {
    const Buffer& buffer = analysis.flow.buffers[id];
    const bool unused = buffer.writers.empty() && buffer.readers.empty() && !is_interface[id];
    if (buffer.kind == BufferKind::Constant || unused || is_in_scheduler_memory(model.ops[buffer.op], buffer.port))
      continue;
    const auto reject = [&](const std::string& why) {
      findings.add(Check::Memory, [&] {
        Finding finding{.tensors = {name_of(model, buffer)}, .bytes = buffer.bytes};
        finding.message = fmt::format("{} at {} {}", quote(finding.tensors[0]), to_string(buffer.bytes), why);
        for (const ActorId writer : buffer.writers) finding.tasks.push_back(analysis.flow.actors[writer].task);
        return finding;
      });
    };
    if (buffer.bytes.end > model.memory_size) {
      reject(fmt::format("ends past the memory_size of {}", model.memory_size));
    } else if (has_tail && buffer.bytes.overlaps(tail) && !(is_interface[id] && tail.contains(buffer.bytes))) {
      reject(fmt::format("reaches into the zero-copy region, {}, which the loader swaps for the caller's buffers",
                         to_string(tail)));
    }
  }
}

// Launches of one op may write one buffer side by side. Only omc's ops say which of them merely read it.
void check_shared_writes(const Analysis& analysis, Findings& findings) {
  for (const Buffer& buffer : analysis.flow.buffers) {
    if (buffer.writers.size() < 2 || !analysis.model.ops[buffer.op].foreign()) continue;
    for (size_t at = 1; at < buffer.writers.size(); ++at) {
      if (analysis.before(buffer.writers[at - 1], buffer.writers[at])) continue;
      findings.verdict.unchecked.push_back(
          fmt::format("launches of op {} use {} side by side, and the file does not say which of them write it",
                      quote(analysis.model.ops[buffer.op].name), quote(name_of(analysis.model, buffer))));
      return;
    }
  }
}

}  // namespace

void check_memory(const Analysis& analysis, Findings& findings) {
  check_placement(analysis, findings);
  RaceCheck(analysis, findings).run();
  check_shared_writes(analysis, findings);
}

}  // namespace omc::verify
