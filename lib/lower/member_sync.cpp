#include "lower/member_sync.h"

#include <algorithm>

#include "lower/launch_order.h"
#include "superkernel/cache_coherence.h"
#include "superkernel/early_start.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::lower {
namespace {

// The streams inside a SuperKernel. Members without a label run on the first, which is the SuperKernel's own.
struct Lanes {
  std::vector<std::string> labels;  // never empty
  std::vector<uint32_t> of_member;
};

Lanes find_lanes(const graph::Graph& graph, const Fusion& fusion, Diagnostics& diagnostics) {
  Lanes lanes{.of_member = std::vector<uint32_t>(fusion.members.size())};
  for (size_t at = 0; at < fusion.members.size(); ++at) {
    const graph::Node& member = graph.nodes[fusion.members[at]];
    if (member.stream.empty()) continue;
    const size_t lane = std::find(lanes.labels.begin(), lanes.labels.end(), member.stream) - lanes.labels.begin();
    if (lane == 1 && !fusion.options.stream_fusion) {
      diagnostics.error(
          "{}: it has the stream label {} and an earlier member has {}; give them one label, or add "
          "stream-fusion=1 to the scope's options",
          member_label(fusion, member), quote(member.stream), quote(lanes.labels[0]));
      break;
    }
    if (lane == limits::kSuperKernelStreams) {
      diagnostics.error("{}: its stream label is beyond the limit of {} in one SuperKernel",
                        member_label(fusion, member), limits::kSuperKernelStreams);
      break;
    }
    if (lane == lanes.labels.size()) lanes.labels.push_back(member.stream);
    lanes.of_member[at] = lane;
  }
  if (lanes.labels.empty()) lanes.labels.emplace_back();
  return lanes;
}

// Those of a member's dependencies that cross streams and that nothing else implies.
std::vector<uint32_t> event_sources(const LaunchOrder& order, uint32_t lane, std::vector<uint32_t> follows) {
  if (const std::optional<uint32_t> previous = order.last_on(lane)) follows.push_back(*previous);
  std::vector<uint32_t> sources = order.latest(follows);
  std::erase_if(sources, [&](uint32_t source) { return order.stream_of(source) == lane; });
  std::sort(sources.begin(), sources.end());
  return sources;
}

// On each stream, the members that do not wait for a given one come before those that do.
uint32_t last_unordered(const LaunchOrder& order, const std::vector<std::vector<uint32_t>>& by_lane, uint32_t member) {
  uint32_t last = member;
  for (const std::vector<uint32_t>& lane : by_lane) {
    const auto waiting =
        std::partition_point(lane.begin(), lane.end(), [&](uint32_t other) { return !order.before(member, other); });
    if (waiting != lane.begin()) last = std::max(last, *(waiting - 1));
  }
  return last;
}

void add_cache_coherence_macros(const graph::Graph& graph, const Fusion& fusion, MemberPlan& plan) {
  const superkernel::CacheCoherence coherence(fusion.options);
  for (size_t at = 0; at < fusion.members.size(); ++at) {
    const graph::Node& node = graph.nodes[fusion.members[at]];
    const std::string& symbol = graph.kernel(node.call.kernel).symbol;
    if (coherence.needs_macro(node.op, symbol.empty() ? node.call.kernel : symbol)) {
      plan.infos[at].macros.emplace_back(superkernel::kCacheCoherenceMacro);
    }
  }
}

}  // namespace

std::string member_label(const Fusion& fusion, const graph::Node& member) {
  return fmt::format("scope {}, member {}", quote(fusion.scope), quote(member.name));
}

superkernel::SourceScan MemberPlanner::scan_of(const Fusion& fusion, const graph::Node& member) {
  if (member.early_start) {
    return {.set = {.detected = member.early_start->sets}, .wait = {.detected = member.early_start->waits}};
  }
  const std::optional<Path>& path = graph_.kernel(member.call.kernel).source;
  if (!path) return {};
  const auto [entry, is_new] = sources_.try_emplace(*path);
  Source& source = entry->second;
  if (is_new) diagnostics_.attempt(member_label(fusion, member), [&] { source.scan = superkernel::scan_file(*path); });
  if (fusion.options.early_start == superkernel::EarlyStart::On && !std::exchange(source.warned, true)) {
    superkernel::warn_of_missed_calls(source.scan, member_label(fusion, member), diagnostics_);
  }
  return source.scan;
}

MemberPlan MemberPlanner::plan(const Fusion& fusion) {
  const Lanes lanes = find_lanes(graph_, fusion, diagnostics_);
  MemberPlan plan{.label = lanes.labels[0]};
  plan.infos.resize(fusion.members.size());
  LaunchOrder order(lanes.labels.size());
  std::vector<std::vector<uint32_t>> by_lane(lanes.labels.size());
  std::vector<superkernel::Member> members;
  for (uint32_t at = 0; at < fusion.members.size(); ++at) {
    const graph::Node& node = graph_.nodes[fusion.members[at]];
    const uint32_t lane = lanes.of_member[at];
    const std::vector<uint32_t> sources = event_sources(order, lane, fusion.follows[at]);
    for (const uint32_t source : sources) {
      plan.infos[source].send_events.push_back(plan.events);
      plan.infos[at].receive_events.push_back(plan.events++);
    }
    order.add(lane, sources);
    by_lane[lane].push_back(at);
    if (lanes.labels.size() > 1) plan.infos[at].stream = lanes.labels[lane];
    members.push_back({held_core(*node.call.core, node.call.traits.ratio), *node.call.block_dim, lane,
                       scan_of(fusion, node), sources});
  }
  std::vector<superkernel::MemberSync> syncs = superkernel::plan_early_start(fusion.options, soc_, members);
  for (uint32_t at = 0; at < syncs.size(); ++at) {
    if (const std::optional<graph::EarlyStart>& stated = graph_.nodes[fusion.members[at]].early_start) {
      const auto following = static_cast<uint32_t>(syncs.size() - 1 - at);
      syncs[at].overlaps = std::max(syncs[at].overlaps, std::min(stated->overlaps, following));
    }
    plan.infos[at].macros = std::move(syncs[at].macros);
    plan.infos[at].early_start_mask = syncs[at].mask;
    plan.infos[at].overlaps = syncs[at].overlaps;
    plan.steps.push_back({at, std::max(at + syncs[at].overlaps, last_unordered(order, by_lane, at))});
  }
  add_cache_coherence_macros(graph_, fusion, plan);
  for (uint32_t at = 0; at < members.size(); ++at) members[at].core = *graph_.nodes[fusion.members[at]].call.core;
  for (const superkernel::MemberSync& sync : superkernel::plan_early_start(fusion.options, soc_, members)) {
    plan.first_release_masks.push_back(sync.mask);
  }
  return plan;
}

}  // namespace omc::lower
