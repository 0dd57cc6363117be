#include "replay/load.h"

#include <algorithm>

#include "om/file.h"
#include "om/payloads.h"
#include "profile/apply.h"
#include "replay/saved_tensors.h"
#include "support/log.h"
#include "support/text.h"
#include "verify/verify.h"

namespace omc::replay {
namespace {

class Loader {
 public:
  Loader(const ReplayOptions& options, Diagnostics& diagnostics) : options_(options), diagnostics_(diagnostics) {
    if (options.profile) profile_.emplace(*options.profile);
  }

  Loaded run() && {
    for (const GearChoice& choice : options_.gears) {
      if (!choice.file || *choice.file < options_.files.size()) continue;
      fail("--gear: there is no file {}; they are numbered from 0 to {}", *choice.file, options_.files.size() - 1);
    }
    for (uint32_t file = 0; file < options_.files.size(); ++file) {
      try {
        load(file);
      } catch (const Error& error) {
        diagnostics_.add(error);
      }
    }
    diagnostics_.throw_errors();
    if (!options_.gears.empty() && !any_gears_) fail("--gear: no file has gears");
    add_saved_tensors(options_.session.bindings.saves, loaded_.stepped);
    for (const auto& first : loaded_.stepped) {
      for (const auto& other : loaded_.others) {
        if (other->file == first->file) copy_outputs(*first, *other);
      }
    }
    return std::move(loaded_);
  }

 private:
  void load(uint32_t position) {
    const Path& path = options_.files[position];
    om::File file = om::read_om(path);
    om::Model& model = file.models.front();
    warn_if_assumed(model.soc_version, diagnostics_);
    within(printable(path.native()), [&] {
      const std::optional<uint32_t> gear = gear_of(position, model);
      if (profile_) profile::apply(*profile_, model, diagnostics_);
      const bool has_paths = analysis::has_paths(model);
      // Only another compiler's file can hold what omc does not understand.
      if (!model.notes || has_paths || !verify::has_plain_layout(file) || gear) {
        const analysis::Survey survey = verify::survey_of(file, gear);
        for (const std::string& reason : verify::beyond_judgement(file, survey)) {
          if (!verify::has_plain_layout(file) || reason == survey.obstacle) fail("it cannot be replayed: {}", reason);
          diagnostics_.warn("{}: mismatches may be missed or spurious: {}", printable(path.native()), reason);
        }
        if (has_paths) return add_paths(position, survey);
      }
      loaded_.stepped.push_back(std::make_unique<Callable>(std::move(model), file.mobile));
      loaded_.stepped.back()->file = position;
    });
  }

  // The last flag that is about the file counts.
  std::optional<uint32_t> gear_of(uint32_t file, const om::Model& model) {
    any_gears_ |= model.gears.has_value();
    std::optional<uint32_t> gear;
    for (const GearChoice& choice : options_.gears) {
      if (choice.file ? choice.file == file : model.gears.has_value()) gear = choice.gear;
    }
    return gear;
  }

  bool may_compute_values(const om::Model& model) const {
    const BindingFlags& flags = options_.session.bindings;
    return !flags.inputs.empty() || !flags.expects.empty() || !flags.connects.empty() || !flags.saves.empty() ||
           (!options_.plugins.empty() && om::graph_inputs(model).empty());
  }

  void add_paths(uint32_t file, const analysis::Survey& survey) {
    const bool has_values = may_compute_values(survey.model);
    if (has_values && survey.runs.front().path.gear != survey.runs.back().path.gear) {
      fail("it has {}, and values have the shapes of one; choose it with --gear={}N",
           count_of(survey.model.gears->values.size(), "gear"),
           options_.files.size() > 1 ? fmt::format("{}:", file) : "");
    }
    const auto branches = has_values && survey.runs.size() > 1 ? std::make_shared<Branches>(survey.model) : nullptr;
    for (const analysis::Run& run : survey.runs) {
      if (run.repeats) continue;
      auto callable = std::make_unique<Callable>(survey.model, run.path, run.projection);
      callable->file = file;
      callable->branches = branches;
      const bool is_other = branches && &run != &survey.runs.front();
      if (is_other) add_updated_inputs(*callable, *loaded_.stepped.back());
      (is_other ? loaded_.others : loaded_.stepped).push_back(std::move(callable));
    }
  }

  // An input that any branch updates is an output.
  static void add_updated_inputs(const Callable& from, Callable& first) {
    for (const Port& input : from.inputs) {
      const auto is_it = [&](const Port& output) { return output.name == input.name; };
      if (input.aliased && std::none_of(first.outputs.begin(), first.outputs.end(), is_it))
        first.outputs.push_back(input);
    }
  }

  const ReplayOptions& options_;
  Diagnostics& diagnostics_;
  std::optional<profile::Profile> profile_;
  bool any_gears_ = false;
  Loaded loaded_;
};

}  // namespace

Loaded load_files(const ReplayOptions& options, Diagnostics& diagnostics) {
  const log::Pass pass("load");
  return Loader(options, diagnostics).run();
}

}  // namespace omc::replay
