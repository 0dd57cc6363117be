#include "report/diff.h"

#include "commands.h"
#include "format_flag.h"
#include "support/parallel.h"
#include "support/text.h"
#include "target/soc.h"

namespace omc::app {
namespace {

constexpr size_t kShownPerChange = 20;

class Diff : public Command {
 public:
  About about() const override {
    return {"diff", "Show what changed between two task lists", "omc diff golden/tasks.json model.om"};
  }

  void declare(Flags& flags) override {
    flags.positional("OLD", old_path_, "an .om or a tasks.json");
    flags.positional("NEW", new_path_, "an .om or a tasks.json");
    declare_format_flag(flags, json_);
    flags.toggle("addresses", "count changed offsets too", Flags::set(options_.addresses));
    flags.toggle("all", fmt::format("show more than {} differences of each kind", kShownPerChange), Flags::set(all_));
  }

  Exit run(Diagnostics& diagnostics) override {
    report::Listing before;
    report::Listing after;
    run_both([&] { before = report::read_listing(old_path_); }, [&] { after = report::read_listing(new_path_); });
    warn_if_assumed(after.soc_version, diagnostics);
    if (before.soc_version != after.soc_version) warn_if_assumed(before.soc_version, diagnostics);
    if ((before.revision < report::kRevision) != (after.revision < report::kRevision)) {
      diagnostics.warn(
          "{} is an older dump, so tensor types, views, attributes and task payloads were not compared; dump its model "
          "again to have them",
          printable((before.revision < after.revision ? old_path_ : new_path_).native()));
      report::drop_details(before);
      report::drop_details(after);
    }
    const std::vector<report::Difference> differences = report::diff(before, after, options_);
    print(json_ ? report::diff_json(differences) : report::diff_text(differences, all_ ? SIZE_MAX : kShownPerChange));
    return differences.empty() ? Exit::Done : Exit::Found;
  }

 private:
  Path old_path_;
  Path new_path_;
  bool json_ = false;
  bool all_ = false;
  report::DiffOptions options_;
};

}  // namespace

std::unique_ptr<Command> diff_command() { return std::make_unique<Diff>(); }

}  // namespace omc::app
