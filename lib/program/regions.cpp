// Whatever ties two launches together, a dependency or a buffer, goes to the innermost region that holds both. There,
// a launch that lies deeper is replaced by the launch of the choice around it. O(size x depth of nesting).
#include "program/regions.h"

#include <algorithm>

namespace omc::program {
namespace {

constexpr RegionId kOutermost(0);

struct Spot {
  RegionId region;
  LaunchId launch;
};

class Splitter {
 public:
  explicit Splitter(const Draft& draft) : draft_(draft), whole_(draft.program) {}

  Regions run() && {
    add_launches(add_region({}), whole_.launches.next_id());
    add_pins();
    add_dependencies();
    add_buffers();
    for (Region& region : regions_) {
      for (Region::Inner& inner : region.choices) {
        inner.arena = region.program.buffers.add({.uses = {{inner.launch}}});
        region.draft_buffers.emplace_back();
      }
    }
    return std::move(regions_);
  }

 private:
  RegionId add_region(Spot choice) {
    around_.push_back(choice);
    return regions_.add({});
  }

  Launch& launch_at(Spot spot) { return regions_[spot.region].program.launches[spot.launch]; }

  // Takes the draft's launches from the next one up to `end`.
  void add_launches(RegionId region, LaunchId end) {
    while (spots_.next_id() < end) {
      const LaunchId id = spots_.next_id();
      Launch launch = whole_.launches[id];
      launch.dependencies.clear();
      if (launch.same_stream_as) launch.same_stream_as = spots_[launch.same_stream_as].launch;
      if (launch.listed_after) launch.listed_after = spots_[launch.listed_after].launch;
      regions_[region].draft_launches.push_back(id);
      spots_.push_back({region, regions_[region].program.launches.add(std::move(launch))});
      if (next_choice_ < draft_.choices.size() && draft_.choices[next_choice_].branches[0].entry == id) {
        add_choice(draft_.choices[next_choice_++], spots_.back());
      }
    }
  }

  void add_choice(const Choice& choice, Spot spot) {
    Region::Inner inner{&choice, spot.launch};
    for (size_t at = 0; at < choice.branches.size(); ++at) {
      const LaunchId steering = choice.launch_after(at);
      add_launches(inner.branches.emplace_back(add_region(spot)), steering);
      spots_.push_back(spot);
      launch_at(spot).queue_entries += whole_.launches[steering].queue_entries;
    }
    regions_[spot.region].choices.push_back(std::move(inner));
  }

  // A region's id is higher than those of the regions around it.
  RegionId common_region(RegionId a, RegionId b) const {
    while (a != b) (a < b ? b : a) = around_[std::max(a, b)].region;
    return a;
  }

  LaunchId seen_in(RegionId region, LaunchId id) const {
    Spot spot = spots_[id];
    while (spot.region != region) spot = around_[spot.region];
    return spot.launch;
  }

  // Lowering gives each branch pins of its own.
  void add_pins() {
    IdVector<PinId, RegionId> homes(whole_.pins.size(), kOutermost);
    for (const LaunchId id : whole_.launches.ids()) {
      if (const PinId pin = whole_.launches[id].pin) homes[pin] = spots_[id].region;
    }
    IdVector<PinId, PinId> new_ids;
    for (const PinId pin : whole_.pins.ids()) {
      new_ids.push_back(regions_[homes[pin]].program.pins.add(whole_.pins[pin]));
      regions_[homes[pin]].draft_pins.push_back(pin);
    }
    for (const LaunchId id : whole_.launches.ids()) {
      if (const PinId pin = whole_.launches[id].pin) launch_at(spots_[id]).pin = new_ids[pin];
    }
  }

  void add_dependencies() {
    for (const LaunchId id : whole_.launches.ids()) {
      for (const Dependency& need : whole_.launches[id].dependencies) {
        const RegionId region = common_region(spots_[id].region, spots_[need.on].region);
        const LaunchId earlier = seen_in(region, need.on);
        const LaunchId later = seen_in(region, id);
        if (earlier != later) launch_at({region, later}).dependencies.push_back({earlier, need.reason});
      }
    }
    for (Region& region : regions_) {
      IdVector<LaunchId, LaunchId> last_follower(region.program.launches.size());
      for (const LaunchId id : region.program.launches.ids()) {
        std::erase_if(region.program.launches[id].dependencies,
                      [&](const Dependency& need) { return std::exchange(last_follower[need.on], id) == id; });
      }
    }
  }

  RegionId home_of(const Buffer& buffer) const {
    if (buffer.kind != BufferKind::Temporary || buffer.uses.empty()) return kOutermost;
    RegionId home = spots_[buffer.uses[0].launch].region;
    for (const Use& use : buffer.uses) home = common_region(home, spots_[use.launch].region);
    return home;
  }

  void add_buffers() {
    IdVector<BufferId, std::pair<RegionId, BufferId>> moved;
    for (const BufferId id : whole_.buffers.ids()) {
      Buffer buffer = whole_.buffers[id];
      const RegionId home = home_of(buffer);
      for (const Use& use : std::exchange(buffer.uses, {})) {
        const LaunchId launch = seen_in(home, use.launch);
        if (!buffer.uses.empty() && buffer.uses.back().launch == launch) continue;
        buffer.uses.push_back(spots_[use.launch].region == home ? Use{launch, use.first_step, use.last_step}
                                                                : Use{launch});
      }
      moved.emplace_back(home, regions_[home].program.buffers.add(std::move(buffer)));
      regions_[home].draft_buffers.push_back(id);
    }
    for (const InPlace& pair : whole_.in_place) {
      const auto [region, launch] = spots_[pair.launch];
      if (moved[pair.input].first != region || moved[pair.output].first != region) continue;
      regions_[region].program.in_place.push_back({launch, moved[pair.input].second, moved[pair.output].second});
    }
  }

  const Draft& draft_;
  const Program& whole_;
  Regions regions_;
  IdVector<RegionId, Spot> around_;  // the launch of the choice that each region is a branch of
  IdVector<LaunchId, Spot> spots_;   // of the draft's launches
  size_t next_choice_ = 0;
};

}  // namespace

Regions split_into_regions(const Draft& draft) { return Splitter(draft).run(); }

}  // namespace omc::program
