#include "profile/apply.h"

#include <algorithm>

#include "analysis/actors.h"
#include "analysis/costs.h"
#include "om/forms.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::profile {
namespace {

class ModelApplier {
 public:
  ModelApplier(const Profile& profile, om::Model& model, double launch_us)
      : applier_(profile, launch_us), model_(model), flow_(analysis::find_actors(model)) {}

  void run(Diagnostics& diagnostics) {
    for (const analysis::Actor& actor : flow_.actors) {
      if (actor.is_member || actor.launch > 0) continue;
      if (flow_.members_of(actor.task).empty()) {
        set_op(actor.op);
      } else {
        set_super_kernel(actor);
      }
    }
    applier_.warn(diagnostics);
  }

 private:
  // The op's launch notes, with estimates for those that it lacks.
  std::vector<om::LaunchInfo> notes_of(om::OpId id) const {
    std::vector<om::LaunchInfo> notes = model_.ops[id].launches;
    for (const analysis::Actor& actor : flow_.actors_of(id)) {
      if (actor.launch < notes.size()) continue;
      const analysis::Cost cost = analysis::cost_of(model_, flow_, actor, analysis::soc_of(model_));
      notes.push_back({.core = cost.core,
                       .block_dim = cost.block_dim,
                       .cost_us = cost.us,
                       .traits = {.ratio = cost.ratio},
                       .cost_estimated = true,
                       .memory_traffic = cost.memory_traffic});
    }
    return notes;
  }

  void set_op(om::OpId id) {
    std::vector<om::LaunchInfo> notes = notes_of(id);
    std::vector<double*> costs;
    std::vector<std::string_view> launches;
    for (om::LaunchInfo& note : notes) {
      costs.push_back(&note.cost_us);
      launches.push_back(note.name);
    }
    if (applier_.set_node(model_.ops[id].name, launches, costs) == nullptr) return;
    for (om::LaunchInfo& note : notes) note.cost_estimated = false;
    model_.ops[id].launches = std::move(notes);
  }

  std::string_view whole_scope(om::OpId id) const {
    const std::optional<uint32_t> index = model_.ops[id].super_kernel;
    if (!index || !model_.super_kernels[*index].split_reason.empty()) return {};
    return model_.super_kernels[*index].scope;
  }

  // As when it is compiled, a SuperKernel costs what its members cost together.
  void set_super_kernel(const analysis::Actor& whole) {
    const std::span<const analysis::Actor> members = flow_.members_of(whole.task);
    std::vector<double*> costs;
    for (const analysis::Actor& member : members) {
      model_.ops[member.op].launches = notes_of(member.op);
      costs.push_back(&model_.ops[member.op].launches.front().cost_us);
    }
    const bool measured_whole = applier_.set_super_kernel(model_.ops[whole.op].name, whole_scope(whole.op), costs);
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

void Applier::share_out(double measured_us, size_t launches, std::span<double* const> costs_us) const {
  constexpr double kLeastWeight = 1e-3;  // so that launches which cost nothing so far share equally
  // Whole picoseconds keep 12.9 less 1 from being exported as 11.900000000000002.
  const double total_us =
      timing::to_us(timing::from_us(std::max(measured_us - static_cast<double>(launches) * launch_us_, 0.0)));
  double weights = 0;
  for (const double* cost : costs_us) weights += std::max(*cost, kLeastWeight);
  for (double* cost : costs_us) *cost = std::min(total_us * (std::max(*cost, kLeastWeight) / weights), limits::kCostUs);
}

const Measured* Applier::set_node(std::string_view name, std::span<const std::string_view> launches,
                                  std::span<double* const> costs_us) {
  ++nodes_;
  if (const Measured* first = set_launches(name, launches, costs_us)) return first;
  const Measured* measured = profile_.find_op(name);
  const std::string_view row = measured != nullptr ? name : name.substr(name.rfind('/') + 1);
  if (measured == nullptr) measured = profile_.find_op(row);
  const std::optional<double> total = measured != nullptr ? measured->median_total(costs_us.size()) : std::nullopt;
  if (!total) {
    unmatched_.push_back(name);
    return nullptr;
  }
  if (row.find('/') == std::string_view::npos) by_last_part_[row].push_back(name);
  share_out(*total, costs_us.size(), costs_us);
  return measured;
}

// Returns the first launch's rows. Changes nothing unless the profile measures each launch by itself.
const Measured* Applier::set_launches(std::string_view name, std::span<const std::string_view> launches,
                                      std::span<double* const> costs_us) const {
  if (launches.size() < 2) return nullptr;
  std::vector<const Measured*> rows;
  for (size_t at = 0; at < launches.size(); ++at) {
    rows.push_back(profile_.find_op(om::launch_op_name(name, launches[at], at, launches.size())));
    if (rows.back() == nullptr) return nullptr;
  }
  for (size_t at = 0; at < rows.size(); ++at) share_out(rows[at]->median_us, 1, costs_us.subspan(at, 1));
  return rows.front();
}

bool Applier::set_super_kernel(std::string_view name, std::string_view scope,
                               std::span<double* const> member_costs_us) {
  const Measured* measured = profile_.find_op(name);
  if (measured == nullptr) measured = profile_.find_op(name.substr(name.rfind('/') + 1));
  if (measured == nullptr && !scope.empty()) measured = profile_.find_captured(scope);
  if (measured == nullptr) return false;
  nodes_ += member_costs_us.size();
  share_out(measured->median_us, 1, member_costs_us);
  return true;
}

void Applier::warn(Diagnostics& diagnostics) const {
  for (const std::string& warning : profile_.warnings()) diagnostics.warn("{}", warning);
  if (!unmatched_.empty()) {
    diagnostics.warn("{}: no measurement for {} of {}, whose costs stay as they were: {}", profile_.file(),
                     unmatched_.size(), count_of(nodes_, "node"), list_names({unmatched_.begin(), unmatched_.end()}));
  }
  for (const auto& [row, nodes] : by_last_part_) {
    if (nodes.size() < 2) continue;
    diagnostics.warn("{}: the rows of {} match {} by the last part of their names, so these all get one time: {}",
                     profile_.file(), quote(row), count_of(nodes.size(), "node"),
                     list_names({nodes.begin(), nodes.end()}));
  }
}

void apply(const Profile& profile, om::Model& model, Diagnostics& diagnostics, std::optional<double> launch_us) {
  const timing::Overheads own = model.notes ? model.notes->overheads : timing::Overheads();
  ModelApplier(profile, model, launch_us.value_or(own.launch_us_on(analysis::soc_of(model)))).run(diagnostics);
}

}  // namespace omc::profile
