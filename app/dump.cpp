#include "report/dump.h"

#include "commands.h"
#include "format_flag.h"
#include "gear_flag.h"
#include "print_in_pieces.h"
#include "target/soc.h"

namespace omc::app {
namespace {

class Dump : public Command {
 public:
  About about() const override {
    return {"dump", "Show a file's counts, partitions and tasks by stream", "omc dump model.om --events"};
  }

  void declare(Flags& flags) override {
    flags.positional("FILE", path_, "an .om or .omc, from omc or from atc");
    declare_format_flag(flags, json_);
    flags.option(
        "stream", "N", "only this stream's tasks; may be repeated",
        [this](const std::string& text) { options_.streams.push_back(Flags::integer_between(text, 0, UINT32_MAX)); },
        Flags::Use::Repeated);
    flags.option("op", "NAME", "only this op's tasks, with their args and events; may be repeated",
                 Flags::append(options_.ops), Flags::Use::Repeated);
    declare_gear_flag(flags, options_.gear);
    flags.toggle("events", "only records and waits", Flags::set(options_.events_only));
    flags.toggle("args", "show every task's args table, as JSON always does", Flags::set(options_.args));
  }

  Exit run(Diagnostics& diagnostics) override {
    const om::File file = om::read_om(path_);
    warn_if_assumed(file.models.front().soc_version, diagnostics);
    print_in_pieces(
        [&](const report::Sink& sink) { (json_ ? report::dump_json : report::dump_text)(file, options_, sink); });
    return Exit::Done;
  }

 private:
  Path path_;
  bool json_ = false;
  report::DumpOptions options_;
};

}  // namespace

std::unique_ptr<Command> dump_command() { return std::make_unique<Dump>(); }

}  // namespace omc::app
