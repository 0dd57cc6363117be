#pragma once

#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "om/model.h"
#include "profile/profile.h"

namespace omc::profile {

// Turns a profile's rows into the costs of launches, one node at a time. Graphs and compiled models both go through
// it, so that one profile gives the same times whatever kind of file it is applied to.
class Applier {
 public:
  // A measured time includes the launch and a cost does not, so `launch_us` is taken off for each launch.
  Applier(const Profile& profile, double launch_us) : profile_(profile), launch_us_(launch_us) {}

  // A node's rows have its full name, or else the part of it after the last '/'.
  // A node has one row per launch and iteration, and nothing says which launch a row is. So the median of the
  // iterations' totals is shared among `costs_us`, one per launch, in proportion to the values that they have.
  // Only in a portable file does each of several launches have rows of its own. `launches` has their names.
  // Returns null, and changes nothing, if the profile does not measure the node.
  const Measured* set_node(std::string_view name, std::span<const std::string_view> launches,
                           std::span<double* const> costs_us);
  // The same for a SuperKernel's own rows, which are shared among its members. If it has none, its members may.
  // `scope` is empty unless the SuperKernel is the whole of its scope.
  bool set_super_kernel(std::string_view name, std::string_view scope, std::span<double* const> member_costs_us);

  // Warns of faults of the file, of nodes that kept their costs, and of rows that went to several nodes.
  void warn(Diagnostics& diagnostics) const;

 private:
  const Measured* set_launches(std::string_view name, std::span<const std::string_view> launches,
                               std::span<double* const> costs_us) const;
  void share_out(double measured_us, size_t launches, std::span<double* const> costs_us) const;

  const Profile& profile_;
  double launch_us_;
  std::map<std::string_view, std::vector<std::string_view>> by_last_part_;  // the nodes that took these rows
  std::vector<std::string_view> unmatched_;
  size_t nodes_ = 0;
};

// Stores the measured costs in the launch notes of the model's ops, where every analysis finds them. `launch_us`
// is for a caller that will not model the file with its own.
void apply(const Profile& profile, om::Model& model, Diagnostics& diagnostics, std::optional<double> launch_us = {});

}  // namespace omc::profile
