#include "superkernel/early_start.h"

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_map>

#include "support/text.h"

namespace omc::superkernel {
namespace {

// Cube cores run one queue of members and vector cores another. A mix member is in both.
constexpr size_t kCube = 0;
constexpr size_t kVector = 1;
constexpr size_t kQueues[] = {kCube, kVector};
template <typename T>
using PerQueue = std::array<T, 2>;

// A V3 mask has these four bits for the cube queue, then for the vector queue.
constexpr uint32_t kOwnSet = 1;
constexpr uint32_t kOwnWait = 2;
constexpr uint32_t kCrossSet = 4;
constexpr uint32_t kCrossWait = 8;
constexpr uint32_t kBitsPerQueue = 4;
constexpr uint32_t kSplitCore = 0x8000;

bool in_queue(const Member& member, size_t queue) { return member.core != (queue == kCube ? Core::Aiv : Core::Aic); }

// The calls that take effect in a member.
struct Acts {
  bool sets = false;
  bool waits = false;
};

// Whether each member follows the one before it, by their stream or by an event.
bool is_chain(std::span<const Member> members) {
  for (size_t at = 1; at < members.size(); ++at) {
    const std::vector<uint32_t>& after = members[at].after;
    if (members[at].stream != members[at - 1].stream && !std::count(after.begin(), after.end(), at - 1)) return false;
  }
  return true;
}

uint32_t v2_code(Core core) { return core == Core::Aic ? 0 : core == Core::Mix ? 2 : 1; }

struct CrossSignals {
  PerQueue<bool> sends{};
  PerQueue<bool> receives{};
};

// A dependency signals from each queue of the earlier member to the other queue, if the later member is in that.
// A signal is dropped if another of the same direction is sent no earlier and received no later.
std::vector<CrossSignals> cross_signals(std::span<const Member> members) {
  std::vector<CrossSignals> signals(members.size());
  std::unordered_map<uint32_t, uint32_t> last_on_stream;
  PerQueue<std::optional<uint32_t>> last_sender;
  for (uint32_t at = 0; at < members.size(); ++at) {
    std::vector<uint32_t> earlier = members[at].after;
    const auto [last, is_first] = last_on_stream.try_emplace(members[at].stream, at);
    if (!is_first) earlier.push_back(std::exchange(last->second, at));
    for (const size_t from : kQueues) {
      const size_t to = 1 - from;
      std::optional<uint32_t> sender;
      for (const uint32_t other : earlier) {
        if (other < at && in_queue(members[other], from) && sender < other) sender = other;
      }
      if (!in_queue(members[at], to) || sender <= last_sender[from]) continue;
      last_sender[from] = sender;
      signals[*sender].sends[from] = true;
      signals[at].receives[to] = true;
    }
  }
  return signals;
}

// A member absorbs the barrier and signals between itself and the previous entry of each of its queues.
std::vector<uint32_t> v3_masks(std::span<const Member> members) {
  const std::vector<CrossSignals> signals = cross_signals(members);
  std::vector<uint32_t> masks(members.size());
  PerQueue<std::optional<size_t>> previous;
  for (size_t at = 0; at < members.size(); ++at) {
    for (const size_t queue : kQueues) {
      if (!in_queue(members[at], queue)) continue;
      uint32_t bits = members[at].scan.set.detected && at + 1 < members.size() ? kOwnSet : 0;
      if (members[at].scan.wait.detected && previous[queue]) {
        bits |= kOwnWait;
        if (signals[*previous[queue]].sends[queue]) bits |= kCrossSet;
        if (signals[at].receives[queue]) bits |= kCrossWait;
      }
      masks[at] |= bits << (queue * kBitsPerQueue);
      previous[queue] = at;
    }
  }
  return masks;
}

// For each member of a chain, how many of the first members have surely ended when it starts on any core.
//
// Only three things are relied on. A core runs its queue in order. A member's wait, in its code or else before it,
// returns once the member before has signalled on every core of its queues. A member signals after its wait, in its
// code or else when it ends. So a tail may outlast any number of members of the other queue, and a prologue may run as
// soon as its queue's previous entry has passed its wait.
//
// Linear. It overstates where the wrapper synchronises more than that, and on chips where early start has no effect.
std::vector<size_t> ended_at_start(std::span<const Member> members, std::span<const Acts> acts) {
  std::vector<size_t> ended(members.size());
  PerQueue<size_t> in_tail;  // a member that has signalled and may still run on the queue, or members.size()
  in_tail.fill(members.size());
  PerQueue<size_t> ended_at_last_wait{};
  for (size_t at = 0; at < members.size(); ++at) {
    const size_t ended_at_wait = std::min({at, in_tail[kCube], in_tail[kVector]});
    ended[at] = ended_at_wait;
    for (const size_t queue : kQueues) {
      if (!in_queue(members[at], queue)) continue;
      if (acts[at].waits) ended[at] = std::min(ended[at], ended_at_last_wait[queue]);
      ended_at_last_wait[queue] = ended_at_wait;
      in_tail[queue] = acts[at].sets ? at : members.size();
    }
  }
  return ended;
}

// Where members run side by side, one call that takes effect lets every member overlap all that follow.
void set_overlaps(std::span<const Member> members, std::span<const Acts> acts, std::span<MemberSync> syncs) {
  if (std::none_of(acts.begin(), acts.end(), [](const Acts& a) { return a.sets || a.waits; })) return;
  const auto ended = is_chain(members) ? ended_at_start(members, acts) : std::vector<size_t>(members.size());
  size_t last = members.size() - 1;  // the last member that may start before `at` has ended
  for (size_t at = members.size(); at-- > 0;) {
    while (ended[last] > at) --last;
    syncs[at].overlaps = static_cast<uint32_t>(last - at);
  }
}

std::vector<std::string> macros_of(const Options& options, const Member& member, bool early, Acts enabled) {
  std::vector<std::string> macros = {"__ASCENDC_ENABLE_SUPER_KERNEL__",
                                     fmt::format("__SUPER_KERNEL_STATIC_BLOCK_NUM__={}", member.block_dim)};
  if (options.feed_sync_all) macros.emplace_back("__ASCENDC_SUPERKERNEL_AUTO_SYNC_ALL__");
  if (options.path == BuildPath::Ge) {
    if (early) macros.emplace_back("__ASCENDC_SUPERKERNEL_EARLY_START_V2");
  } else if (enabled.sets || enabled.waits) {
    macros.emplace_back("__ASCENDC_SUPERKERNEL_EARLY_START_V3");
  }
  if (enabled.sets) macros.emplace_back(kSetMacro);
  if (enabled.waits) macros.emplace_back(kWaitMacro);
  return macros;
}

}  // namespace

std::vector<MemberSync> plan_early_start(const Options& options, const Soc& soc, std::span<const Member> members) {
  const bool ge = options.path == BuildPath::Ge;
  const bool has_words = ge && options.early_start != EarlyStart::Off && is_chain(members);
  const bool full_barriers = !ge && options.debug_sync_all;
  const bool early =
      options.early_start == EarlyStart::On && (ge ? has_words && !options.stream_fusion : !full_barriers);

  std::vector<MemberSync> syncs(members.size());
  std::vector<Acts> acts;
  const std::vector<uint32_t> masks = early && !ge ? v3_masks(members) : std::vector<uint32_t>();
  for (size_t at = 0; at < members.size(); ++at) {
    const SourceScan& scan = members[at].scan;
    const bool is_end = at > 0 && at + 1 == members.size();  // a lone member counts as the start
    const Acts enabled{early && scan.set.detected && !(ge && is_end), early && scan.wait.detected && !(ge && at == 0)};
    acts.push_back({enabled.sets || scan.set.forced, enabled.waits || scan.wait.forced});
    syncs[at].macros = macros_of(options, members[at], early, enabled);
    if (has_words && at > 0) syncs[at].mask = v2_code(members[at - 1].core) << 2 | v2_code(members[at].core);
    if (!masks.empty()) syncs[at].mask = masks[at] | (soc.family.loose_sync ? kSplitCore : 0);
  }
  if (!full_barriers) set_overlaps(members, acts, syncs);
  return syncs;
}

std::string describe_mask(uint32_t mask, BuildPath path) {
  if (path == BuildPath::Ge) {
    constexpr std::string_view kCores[] = {"AIC", "AIV", "MIX"};
    if (mask == 0) return "none, or AIC then AIC";
    if (mask >> 2 > 2 || (mask & 3) > 2) return "not a V2 word";
    return fmt::format("{} then {}", kCores[mask >> 2], kCores[mask & 3]);
  }
  constexpr std::string_view kBits[] = {"AIC_TO_AIC_SET", "AIC_TO_AIC_WAIT", "AIC_TO_AIV_SET", "AIV_TO_AIC_WAIT",
                                        "AIV_TO_AIV_SET", "AIV_TO_AIV_WAIT", "AIV_TO_AIC_SET", "AIC_TO_AIV_WAIT"};
  std::vector<std::string> parts;
  for (size_t bit = 0; bit < std::size(kBits); ++bit) {
    if (mask >> bit & 1) parts.emplace_back(kBits[bit]);
  }
  if (mask & kSplitCore) parts.emplace_back("SPLIT_CORE (loose sync: cube and vector signal through cross-core flags)");
  if (const uint32_t unknown = mask & ~(kSplitCore | 0xFF)) parts.push_back(fmt::format("unknown bits {:#x}", unknown));
  return parts.empty() ? "none" : join(parts, " | ");
}

}  // namespace omc::superkernel
