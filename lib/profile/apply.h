#pragma once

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
  explicit Applier(const Profile& profile) : profile_(profile) {}

  // A node has one row per launch and iteration, and nothing says which launch a row is. So the median of the
  // iterations' totals is shared among `costs_us`, one per launch, in proportion to the values that they have.
  // Returns null, and changes nothing, if the profile does not measure the node.
  const Measured* set_node(std::string_view name, std::span<double* const> costs_us);
  // In a portable file each of a node's several launches has an op, and so rows, of its own. `launches` has their
  // names. Returns false, and changes nothing, unless the profile measures them all.
  bool set_launches(std::string_view name, std::span<const std::string_view> launches,
                    std::span<double* const> costs_us);
  // The same for a SuperKernel's own rows, which are shared among its members. If it has none, its members may.
  bool set_super_kernel(std::string_view name, std::span<double* const> member_costs_us);

  // One warning for all the nodes that kept their costs.
  void warn_of_unmatched(Diagnostics& diagnostics) const;

 private:
  const Profile& profile_;
  std::vector<std::string_view> unmatched_;
  size_t nodes_ = 0;
};

// Stores the measured costs in the launch notes of the model's ops, where every analysis finds them.
void apply(const Profile& profile, om::Model& model, Diagnostics& diagnostics);

}  // namespace omc::profile
