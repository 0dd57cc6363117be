#include "report/diff.h"

#include <algorithm>

#include "commands.h"
#include "format_flag.h"
#include "gear_flag.h"
#include "support/parallel.h"
#include "support/text.h"
#include "target/soc.h"

namespace omc::app {
namespace {

// A model of omc's that has no constants still has one empty block of weights.
bool has_weights(const report::Listing& listing) {
  bool found = listing.weight_size > kBlockAlignment;
  for (size_t at = 0; !found && at < listing.tasks.size(); ++at) {
    for_each_arg(listing.tasks[at], [&](const report::ListedArg& arg) { found |= arg.kind == "constant"; });
  }
  return found;
}

class Diff : public Command {
 public:
  About about() const override {
    return {"diff", "Show what changed between two task lists", "omc diff golden/tasks.json model.om"};
  }

  void declare(Flags& flags) override {
    flags.positional("OLD", old_path_, "an .om or a tasks.json");
    flags.positional("NEW", new_path_, "an .om or a tasks.json");
    declare_format_flag(flags, json_);
    declare_gear_flag(flags, gear_);
    flags.toggle("addresses", "count changed offsets too", Flags::set(options_.addresses));
    flags.toggle("weights", "compare the values of constants too; needs two .om files", Flags::set(weights_));
    flags.toggle("all",
                 fmt::format("show more than {} differences of each kind, and the renames", report::kShownPerChange),
                 Flags::set(all_));
  }

  Exit run(Diagnostics& diagnostics) override {
    run_both([&] { before_ = report::read_listing(old_path_); }, [&] { after_ = report::read_listing(new_path_); });
    warn_if_assumed(after_.soc_version, diagnostics);
    if (before_.soc_version != after_.soc_version) warn_if_assumed(before_.soc_version, diagnostics);
    const uint32_t revision = std::min(before_.revision, after_.revision);
    if (revision < report::kRevision && before_.revision != after_.revision) {
      diagnostics.warn("{} is an older dump, so {} were not compared; dump its model again to have them",
                       printable((before_.revision == revision ? old_path_ : new_path_).native()),
                       report::lacked_by_revision(revision));
      report::reduce_to_revision(before_, revision);
      report::reduce_to_revision(after_, revision);
    }
    if (gear_) report::keep_gear(before_, after_, *gear_);
    diff_ = report::diff(before_, after_, options_);
    if (weights_) {
      report::diff_weights(old_path_, new_path_, diff_);
    } else if (has_weights(before_) && has_weights(after_)) {
      diff_.notes.emplace_back("the values of the weights were not compared; --weights does that for two .om files");
    }
    print(json_ ? report::diff_json(diff_) : report::diff_text(diff_, all_));
    return diff_.differences.empty() ? Exit::Done : Exit::Found;
  }

 private:
  Path old_path_;
  Path new_path_;
  bool json_ = false;
  std::optional<uint32_t> gear_;
  bool all_ = false;
  bool weights_ = false;
  report::DiffOptions options_;
  // These are kept until the process ends, which frees them much faster.
  report::Listing before_;
  report::Listing after_;
  report::Diff diff_;
};

}  // namespace

std::unique_ptr<Command> diff_command() { return std::make_unique<Diff>(); }

}  // namespace omc::app
