#include "driver/replan.h"

#include "analysis/timeline.h"
#include "emit/emit.h"
#include "lift/patch.h"
#include "lift/proof.h"
#include "lift/understood.h"
#include "profile/profile.h"
#include "support/log.h"
#include "support/text.h"
#include "verify/verify.h"

namespace omc::driver {
namespace {

constexpr uint32_t kFusionMarks = 2;

const Soc& choose_soc(const om::Model& model, const std::string& asked, Diagnostics& diagnostics) {
  if (!asked.empty() && model.soc_version.empty()) {
    diagnostics.warn("the file names no chip, so omc cannot check that its kernels are for the {}", printable(asked));
    return soc_named(asked);
  }
  if (!asked.empty() && !same_soc(asked, model.soc_version)) {
    fail("its kernels are for the {}, but --soc_version is {}; drop the flag", printable(model.soc_version),
         printable(asked));
  }
  return analysis::soc_of(model);
}

// The kernels fix the interface, and are already linked.
void refuse_source_flags(const LoadOptions& options) {
  const std::pair<bool, const char*> flags[] = {
      {!options.interface.input_shape.empty(), "--input_shape"},
      {!options.interface.input_format.empty(), "--input_format"},
      {!options.interface.out_nodes.empty(), "--out_nodes"},
      {!options.interface.output_type.empty(), "--output_type"},
      {!options.plugins.empty(), "--op_plugin"},
      {options.kernel_library.has_value(), "--kernel_library"},
  };
  for (const auto& [given, flag] : flags) {
    if (given) fail("{} does not apply, since the file's kernels and tensors stay as they are; drop the flag", flag);
  }
}

// An op with several launches shares its measured time among them in proportion.
void store_measured_costs(om::Model& model, const Soc& soc, const profile::Profile& profile, Diagnostics& diagnostics) {
  const analysis::Dataflow flow = analysis::trace_dataflow(model);
  std::vector<std::string_view> unmatched;
  size_t total = 0;
  for (const om::OpId id : model.ops.ids()) {
    om::Op& op = model.ops[id];
    const auto actors = flow.actors_of(id);
    if (actors.empty() || op.parent) continue;
    ++total;
    const profile::Measured* measured = profile.find(op.name);
    if (measured == nullptr) {
      unmatched.push_back(op.name);
      continue;
    }
    if (op.launches.empty()) {
      const analysis::Cost cost = analysis::cost_of(model, flow, actors[0], soc);
      op.launches.push_back({.core = cost.core, .block_dim = cost.block_dim});
    }
    double sum = 0;
    for (const om::LaunchInfo& launch : op.launches) sum += launch.cost_us;
    for (om::LaunchInfo& launch : op.launches) {
      const double share = sum > 0 ? launch.cost_us / sum : 1 / static_cast<double>(op.launches.size());
      launch.cost_us = measured->median_us * share;
    }
  }
  profile.warn_of_unmatched(unmatched, total, diagnostics);
}

class Replanner {
 public:
  Replanner(const om::Model& original, const Soc& soc,
            const std::function<PlanOptions(const program::Draft&)>& options_for)
      : original_(original), soc_(soc), options_for_(options_for) {}

  om::Model run() {
    lift::Lifted lifted = lift::lift(original_, soc_, lift::Memory::Replan);
    PlanOptions options = options_of(lifted);
    // The old layout is a candidate too: one stream never needs more, and it may meet a cap that a new plan misses.
    const bool old_layout_fits = original_.memory_size <= options.max_memory.value_or(0);
    const bool is_bound = options.parallel_streams == 1 && options.reuse_memory;
    std::optional<program::Plan> planned;
    try {
      planned = plan_for(lifted, options);
    } catch (const Error&) {
      if (!old_layout_fits) throw;
    }
    if (!planned || (is_bound && planned->memory.size > original_.memory_size)) {
      lifted = lift::lift(original_, soc_, lift::Memory::Keep);
      lifted.notes.emplace_back("memory keeps its layout: omc found no smaller one");
      planned = plan_for(lifted, options);
    }
    notes_ = lifted.notes;
    const bool needs_fusion_marks = lifted.needs_fusion_marks;
    program::Draft draft = lift::relocated(std::move(lifted), planned->memory);
    return lift::with_patched_attrs(emit::emit(std::move(draft), *planned, options.overheads), needs_fusion_marks);
  }

  const std::vector<std::string>& notes() const { return notes_; }

 private:
  PlanOptions options_of(const lift::Lifted& lifted) const {
    PlanOptions options = options_for_(lifted.draft);
    // The chip's own limit leaves room enough.
    if (lifted.needs_fusion_marks && options.max_tasks_per_stream > kFusionMarks) {
      *options.max_tasks_per_stream -= kFusionMarks;
    }
    return options;
  }

  program::Plan plan_for(const lift::Lifted& lifted, PlanOptions options) const {
    if (!lifted.keeps_memory) return plan(lifted.draft.program, soc_, options);
    if (lifted.old_memory.size > options.max_memory.value_or(UINT64_MAX)) {
      fail("its memory must keep its layout of {} bytes, and --max_memory is {}", lifted.old_memory.size,
           *options.max_memory);
    }
    program::Program schedule_only = lifted.draft.program;
    schedule_only.buffers.clear();
    return {plan(schedule_only, soc_, options).tasks, lifted.old_memory};
  }

  const om::Model& original_;
  const Soc& soc_;
  const std::function<PlanOptions(const program::Draft&)>& options_for_;
  std::vector<std::string> notes_;
};

}  // namespace

Replanned replan(om::File original, const CompileOptions& options,
                 const std::function<PlanOptions(const program::Draft&)>& options_for, Diagnostics& diagnostics) {
  const log::Pass pass("re-plan");
  std::optional<profile::Profile> profile;
  if (options.load.profile) profile.emplace(*options.load.profile);
  try {
    om::Model& before = original.models[0];
    const Soc& soc = choose_soc(before, options.load.soc_version, diagnostics);
    refuse_source_flags(options.load);
    lift::check_liftable(original);
    if (profile) store_measured_costs(before, soc, *profile, diagnostics);

    Replanner replanner(before, soc, options_for);
    om::Model after = replanner.run();
    std::string comparison = compare_plans(before, after, options.plan.overheads);
    for (const std::string& note : replanner.notes()) comparison += fmt::format("  note: {}\n", note);
    comparison += "Every kernel provably reads the same data as before. The result is unconfirmed on hardware.\n";
    om::Model old = std::exchange(before, std::move(after));
    return {std::move(original), std::move(old), std::move(comparison)};
  } catch (const Error& error) {
    throw error.within("cannot re-plan " + printable(options.model.native()));
  }
}

void require_same_dataflow(const om::Model& before, const Path& written) {
  const om::File file = om::read_om(written);
  const verify::Verdict verdict = verify::verify(file);
  const std::string difference = !verdict.findings.empty() ? verdict.findings[0].message
                                 : !verdict.proven()       ? verdict.unchecked[0]
                                                           : lift::first_difference(before, file.models[0]);
  if (!difference.empty())
    fail("the new plan is not provably equal to the old, so nothing was written: {}", difference);
}

std::string compare_plans(const om::Model& before, const om::Model& after, timing::Overheads overheads) {
  std::string text = fmt::format("  {:<14}{:>14}{:>14}\n", "re-planned", "before", "after");
  const auto row = [&](std::string_view name, const auto& figure) {
    text += fmt::format("  {:<14}{:>14}{:>14}\n", name, figure(before), figure(after));
  };
  row("memory_size", [](const om::Model& model) { return model.memory_size; });
  row("stream_num", [](const om::Model& model) { return model.stream_num; });
  row("event_num", [](const om::Model& model) { return model.event_num; });
  row("modelled us", [&](const om::Model& model) {
    const timing::Time end = analysis::model_timeline(analysis::Analysis(model), {.overheads = overheads}).end;
    return fmt::format("{:.1f}", timing::to_us(end));
  });
  return text;
}

}  // namespace omc::driver
