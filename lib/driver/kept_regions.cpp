#include "driver/kept_regions.h"

#include <algorithm>
#include <map>

#include "memory/blocks.h"
#include "support/sort_unique.h"

namespace omc::driver {
namespace {

using program::LaunchId;
using program::Region;
using program::RegionId;
using schedule::KeptPlace;

// The bytes in which a region's buffers lay.
struct Extent {
  uint64_t begin = UINT64_MAX;
  uint64_t end = 0;

  void add(Extent other) { *this = {std::min(begin, other.begin), std::max(end, other.end)}; }
  bool empty() const { return begin > end; }
};

class KeptSplitter {
 public:
  KeptSplitter(const KeptPlan& whole, const program::Regions& regions)
      : whole_(whole), regions_(regions), plans_(regions.size()) {}

  IdVector<RegionId, KeptPlan> run() && {
    add(RegionId(0), whole_.places.back());
    for (const schedule::MemoryEdge& edge : whole_.edges) {
      const auto [region, from] = spots_.at(edge.from);
      const auto [other, to] = spots_.at(edge.to);
      if (region == other && from != to) plans_[region].edges.push_back({from, to});
    }
    return std::move(plans_);
  }

 private:
  // `end` is the place of what follows the region: END_GRAPH, or a steering launch.
  Extent add(RegionId id, std::optional<KeptPlace> end) {
    const Region& region = regions_[id];
    KeptPlan& plan = plans_[id];
    for (const LaunchId launch : region.draft_launches.ids()) {
      plan.places.push_back(whole_.places[region.draft_launches[launch]]);
      spots_[region.draft_launches[launch]] = {id, launch};
    }
    number_streams(plan.places, end);

    Extent extent;
    plan.offsets.resize(whole_.offsets.empty() ? 0 : region.draft_buffers.size());
    for (const program::BufferId buffer : plan.offsets.ids()) {
      if (const program::BufferId known = region.draft_buffers[buffer]) plan.offsets[buffer] = whole_.offsets[known];
      if (const std::optional<uint64_t> offset = plan.offsets[buffer])
        extent.add({*offset, *offset + memory::aligned_size(region.program.buffers[buffer])});
    }
    for (const Region::Inner& inner : region.choices) {
      Extent arena;
      for (size_t at = 0; at < inner.branches.size(); ++at) {
        spots_[inner.choice->launch_after(at)] = {id, inner.launch};
        arena.add(add(inner.branches[at], whole_.places[inner.choice->launch_after(at)]));
      }
      if (!arena.empty()) plan.offsets[inner.arena] = arena.begin;
      extent.add(arena);
    }
    plan.same_graph = whole_.same_graph;
    plan.memory_size = whole_.memory_size;
    if (id == RegionId(0) || extent.empty()) return extent;
    plan.memory_size = extent.end - extent.begin;
    for (std::optional<uint64_t>& offset : plan.offsets) {
      if (offset) *offset -= extent.begin;
    }
    return extent;
  }

  // A region counts its streams from 0. It ended on the stream of `end` only if it used that stream.
  static void number_streams(schedule::KeptPlaces& places, std::optional<KeptPlace> end) {
    if (std::ranges::none_of(places, [](const auto& place) { return place.has_value(); })) return places.clear();
    std::vector<uint32_t> streams;
    for (const std::optional<KeptPlace>& place : places) {
      if (place && place->parallel_stream) streams.push_back(*place->parallel_stream);
    }
    sort_unique(streams);
    places.push_back(end);
    for (std::optional<KeptPlace>& place : places) {
      if (!place || !place->parallel_stream) continue;
      const auto found = std::ranges::lower_bound(streams, *place->parallel_stream);
      const bool is_used = found != streams.end() && *found == *place->parallel_stream;
      place->parallel_stream = is_used ? std::optional<uint32_t>(found - streams.begin()) : std::nullopt;
    }
  }

  const KeptPlan& whole_;
  const program::Regions& regions_;
  IdVector<RegionId, KeptPlan> plans_;
  std::map<LaunchId, std::pair<RegionId, LaunchId>> spots_;  // by the id in the draft
};

}  // namespace

IdVector<RegionId, KeptPlan> split_kept_plan(const KeptPlan& whole, const program::Regions& regions) {
  return whole.empty() ? IdVector<RegionId, KeptPlan>(regions.size()) : KeptSplitter(whole, regions).run();
}

}  // namespace omc::driver
