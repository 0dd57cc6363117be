#include "profile/apply.h"

#include <algorithm>

#include "analysis/actors.h"
#include "analysis/costs.h"
#include "om/forms.h"
#include "support/limits.h"

namespace omc::profile {
namespace {

void share_out(double total_us, std::span<double* const> costs_us) {
  constexpr double kLeastWeight = 1e-3;  // so that launches which cost nothing so far share equally
  double weights = 0;
  for (const double* cost : costs_us) weights += std::max(*cost, kLeastWeight);
  for (double* cost : costs_us) *cost = std::min(total_us * (std::max(*cost, kLeastWeight) / weights), limits::kCostUs);
}

class ModelApplier {
 public:
  ModelApplier(const Profile& profile, om::Model& model)
      : applier_(profile), model_(model), flow_(analysis::find_actors(model)) {}

  void run(Diagnostics& diagnostics) {
    for (const analysis::Actor& actor : flow_.actors) {
      if (actor.is_member || actor.launch > 0) continue;
      if (flow_.members_of(actor.task).empty()) {
        set_op(actor.op);
      } else {
        set_super_kernel(actor);
      }
    }
    applier_.warn_of_unmatched(diagnostics);
  }

 private:
  // The op's launch notes, with estimates for those that it lacks.
  std::vector<om::LaunchInfo> notes_of(om::OpId id) const {
    std::vector<om::LaunchInfo> notes = model_.ops[id].launches;
    for (const analysis::Actor& actor : flow_.actors_of(id)) {
      if (actor.launch < notes.size()) continue;
      const analysis::Cost cost = analysis::cost_of(model_, flow_, actor, analysis::soc_of(model_));
      notes.push_back({.core = cost.core, .block_dim = cost.block_dim, .cost_us = cost.us, .cost_estimated = true});
    }
    return notes;
  }

  bool set_op(om::OpId id) {
    std::vector<om::LaunchInfo> notes = notes_of(id);
    std::vector<double*> costs;
    std::vector<std::string_view> launches;
    for (om::LaunchInfo& note : notes) {
      costs.push_back(&note.cost_us);
      launches.push_back(note.name);
    }
    const std::string& name = model_.ops[id].name;
    if (!applier_.set_launches(name, launches, costs) && applier_.set_node(name, costs) == nullptr) return false;
    for (om::LaunchInfo& note : notes) note.cost_estimated = false;
    model_.ops[id].launches = std::move(notes);
    return true;
  }

  // As when it is compiled, a SuperKernel costs what its members cost together.
  void set_super_kernel(const analysis::Actor& whole) {
    const std::span<const analysis::Actor> members = flow_.members_of(whole.task);
    std::vector<double*> costs;
    for (const analysis::Actor& member : members) {
      model_.ops[member.op].launches = notes_of(member.op);
      costs.push_back(&model_.ops[member.op].launches.front().cost_us);
    }
    const bool measured_whole = applier_.set_super_kernel(model_.ops[whole.op].name, costs);
    om::LaunchInfo& fused = (model_.ops[whole.op].launches = notes_of(whole.op)).front();
    fused.cost_us = 0;
    fused.cost_estimated = false;
    for (const analysis::Actor& member : members) {
      if (!measured_whole) set_op(member.op);
      om::LaunchInfo& note = model_.ops[member.op].launches.front();
      if (measured_whole) note.cost_estimated = false;
      fused.cost_us += note.cost_us;
      fused.cost_estimated |= note.cost_estimated;
    }
  }

  Applier applier_;
  om::Model& model_;
  const analysis::Dataflow flow_;
};

}  // namespace

const Measured* Applier::set_node(std::string_view name, std::span<double* const> costs_us) {
  ++nodes_;
  const Measured* measured = profile_.find(name);
  const std::optional<double> total = measured != nullptr ? measured->median_total(costs_us.size()) : std::nullopt;
  if (!total) {
    unmatched_.push_back(name);
    return nullptr;
  }
  share_out(*total, costs_us);
  return measured;
}

bool Applier::set_launches(std::string_view name, std::span<const std::string_view> launches,
                           std::span<double* const> costs_us) {
  if (launches.size() < 2) return false;
  std::vector<double> times_us;
  for (size_t at = 0; at < launches.size(); ++at) {
    const Measured* measured = profile_.find_op(om::launch_op_name(name, launches[at], at, launches.size()));
    if (measured == nullptr) return false;
    times_us.push_back(std::min(measured->median_us, limits::kCostUs));
  }
  for (size_t at = 0; at < times_us.size(); ++at) *costs_us[at] = times_us[at];
  ++nodes_;
  return true;
}

bool Applier::set_super_kernel(std::string_view name, std::span<double* const> member_costs_us) {
  const Measured* measured = profile_.find(name);
  if (measured == nullptr) return false;
  nodes_ += member_costs_us.size();
  share_out(measured->median_us, member_costs_us);
  return true;
}

void Applier::warn_of_unmatched(Diagnostics& diagnostics) const {
  profile_.warn_of_unmatched(unmatched_, nodes_, diagnostics);
}

void apply(const Profile& profile, om::Model& model, Diagnostics& diagnostics) {
  ModelApplier(profile, model).run(diagnostics);
}

}  // namespace omc::profile
