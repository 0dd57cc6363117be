// A collective holds its cores until the other ranks have come. If two groups' collectives may start in either order
// but do not fit on the chip together, one rank can start the first and another rank the second, and neither ever ends.
// So if the groups together could fill a pool of cores, all collectives on that pool get one order.
//
// Linear in the launches. Weakness: it takes each group's widest collective, even if that never meets the others'.
#include "lower/collectives.h"

#include <algorithm>
#include <map>

#include "analysis/collectives.h"
#include "analysis/synchronising.h"

namespace omc::lower {
namespace {

using program::LaunchId;
using Pool = int16_t timing::Cores::*;

struct Launches {
  std::map<std::string, std::vector<LaunchId>> of_group;
  std::map<program::PinId, std::vector<LaunchId>> of_label;  // collectives of any group
  std::vector<LaunchId> synchronising;  // without collectives. These too cannot go on with a part of their cores
};

// A SuperKernel meets the groups of all its members.
std::vector<std::string> groups_of(const om::Model& model, const om::Task& task, uint32_t launch) {
  std::vector<std::string> groups = analysis::groups_of_kernel(model, task, task.op, launch);
  for (const om::OpId id : model.inner_ops(task.op)) {
    for (std::string& group : analysis::groups_of_kernel(model, task, id, 0)) groups.push_back(std::move(group));
  }
  return groups;
}

Launches find_launches(const program::Draft& draft) {
  Launches found;
  IdVector<om::OpId, uint32_t> launches(draft.model.ops.size());
  for (const LaunchId id : draft.tasks.ids()) {
    for (const om::Task& task : draft.tasks[id]) {
      if (!task.op || analysis::role_of(task.type) != analysis::Role::Work) continue;
      const uint32_t launch = launches[task.op]++;
      const std::vector<std::string> groups = groups_of(draft.model, task, launch);
      for (const std::string& group : groups) found.of_group[group].push_back(id);
      if (const program::PinId pin = draft.program.launches[id].pin; pin && !groups.empty()) {
        found.of_label[pin].push_back(id);
      }
      if (groups.empty() && analysis::surely_waits_for_all_blocks(draft.model, task, launch)) {
        found.synchronising.push_back(id);
      }
    }
  }
  return found;
}

// `launches` are in order, and may name one twice.
void chain(const std::vector<LaunchId>& launches, program::Program& program) {
  for (size_t at = 1; at < launches.size(); ++at) {
    const LaunchId earlier = launches[at - 1];
    std::vector<program::Dependency>& dependencies = program.launches[launches[at]].dependencies;
    const auto is_it = [&](const program::Dependency& dependency) { return dependency.on == earlier; };
    if (earlier == launches[at] || std::any_of(dependencies.begin(), dependencies.end(), is_it)) continue;
    dependencies.push_back({earlier, om::Reason::Control});
  }
}

void guard_pool(const Launches& launches, Pool pool, int cores, program::Program& program) {
  const auto widest = [&](const std::vector<LaunchId>& ids) {
    int most = 0;
    for (const LaunchId id : ids) most = std::max<int>(most, program.launches[id].cores.*pool);
    return most;
  };
  int wanted = widest(launches.synchronising);
  std::vector<LaunchId> holders;
  for (const auto& [group, ids] : launches.of_group) {
    wanted += widest(ids);
    std::copy_if(ids.begin(), ids.end(), std::back_inserter(holders),
                 [&](LaunchId id) { return program.launches[id].cores.*pool > 0; });
  }
  if (wanted <= cores) return;
  std::sort(holders.begin(), holders.end());
  chain(holders, program);
}

}  // namespace

void order_collectives(program::Draft& draft, const Soc& soc) {
  const Launches launches = find_launches(draft);
  for (const auto& [group, ids] : launches.of_group) chain(ids, draft.program);
  if (launches.of_group.size() < 2) return;
  // One stream runs them in turn anyway. If costs chose that order, two ranks could choose differently and deadlock.
  for (const auto& [pin, ids] : launches.of_label) chain(ids, draft.program);
  const timing::Cores pools = timing::Machine(soc).pools;
  for (const Pool pool : {&timing::Cores::cube, &timing::Cores::vector, &timing::Cores::cpu}) {
    guard_pool(launches, pool, pools.*pool, draft.program);
  }
}

}  // namespace omc::lower
