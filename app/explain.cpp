#include "report/explain.h"

#include "commands.h"
#include "format_flag.h"
#include "gear_flag.h"
#include "print_in_pieces.h"
#include "profile_flag.h"
#include "report/dump.h"
#include "support/text.h"
#include "target/soc.h"

namespace omc::app {
namespace {

class Explain : public Command {
 public:
  About about() const override {
    return {"explain", "Say what decides a file's modelled time and its memory, and what its events are for",
            "omc explain model.om --op=conv1"};
  }

  void declare(Flags& flags) override {
    flags.positional("FILE", path_, "an .om or .omc, from omc or from atc");
    declare_format_flag(flags, json_);
    flags.option("op", "NAME", "what this op waits for, and who waits for it; may be repeated",
                 Flags::append(options_.ops), Flags::Use::Repeated);
    declare_gear_flag(flags, options_.gear);
    flags.toggle("all", "list every row, as JSON always does", Flags::set(options_.all));
    profile_.declare(flags);
  }

  Exit run(Diagnostics& diagnostics) override {
    om::File file = om::read_om(path_);
    warn_if_assumed(file.models.front().soc_version, diagnostics);
    report::check_filters(file, {.ops = options_.ops});
    profile_.apply(file, diagnostics);
    try {
      print_in_pieces([&](const report::Sink& sink) {
        (json_ ? report::explain_json : report::explain_text)(file, options_, sink);
      });
    } catch (const Error& error) {
      throw error.within(printable(path_.native()));
    }
    return Exit::Done;
  }

 private:
  Path path_;
  bool json_ = false;
  report::ExplainOptions options_;
  ProfileFlag profile_;
};

}  // namespace

std::unique_ptr<Command> explain_command() { return std::make_unique<Explain>(); }

}  // namespace omc::app
