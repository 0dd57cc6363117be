#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/dataflow.h"

// The kernels and HCCL tasks of a file that meet other ranks.
namespace omc::analysis {

// What a send and its receive have in common. Ranks count within the group.
struct Route {
  std::optional<uint32_t> source;  // absent in a send: the file does not say which rank it is
  std::optional<uint32_t> destination;
  uint32_t tag = 0;
  auto operator<=>(const Route&) const = default;
};

// The ranks match the collectives of a channel by counting them: the first with the first, and so on. A group is one
// channel, but its sends and receives have one for each route.
struct Channel {
  std::string group;
  std::optional<Route> route;
  auto operator<=>(const Channel&) const = default;
};

// The groups that one launch of `op` meets. `op` is the task's own, or a member of its SuperKernel.
std::vector<std::string> groups_of_kernel(const om::Model& model, const om::Task& task, OpId op, uint32_t launch);

// The collectives of each channel, in the order in which they must run. `flow` needs only its actors.
std::map<Channel, std::vector<ActorId>> find_collectives(const om::Model& model, const Dataflow& flow);

}  // namespace omc::analysis
