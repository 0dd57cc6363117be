#include "commands.h"
#include "format_flag.h"
#include "report/verdict.h"
#include "support/text.h"
#include "target/soc.h"
#include "verify/budget.h"

namespace omc::app {
namespace {

class Verify : public Command {
 public:
  About about() const override {
    return {"verify", "Prove a file's schedule free of deadlocks and races, or show why it is not",
            "omc verify model.om"};
  }

  void declare(Flags& flags) override {
    flags.positional("FILE", path_, "an .om or .omc, from omc or from atc");
    declare_format_flag(flags, json_);
    flags.toggle("require_kernels", "count unlinked kernels as a problem", Flags::set(options_.require_kernels));
    flags.option("cann_version", "X.Y", "count each form that this CANN version lacks as a problem",
                 [this](const std::string& text) { options_.cann_version = cann_named(text); });
    flags.option("max_us", "US", "budget for the modelled time", [this](const std::string& text) {
      budget_.us = parse_double(text);
      if (!budget_.us || !(*budget_.us >= 0)) fail("expected microseconds from 0 up, found {}", quote(text));
    });
    flags.option("max_streams", "N", "budget for stream_num", Flags::integer(budget_.streams, 0, UINT32_MAX));
    flags.option("max_events", "N", "budget for event_num", Flags::integer(budget_.events, 0, UINT32_MAX));
    flags.option("max_memory", "SIZE", "budget for memory_size, such as 2GiB", Flags::size(budget_.memory));
  }

  Exit run(Diagnostics& diagnostics) override {
    const om::File file = om::read_om(path_);
    if (budget_.us) warn_if_assumed(file.models.front().soc_version, diagnostics);
    verify::Verdict verdict;
    try {
      const analysis::Survey survey = verify::survey_of(file);
      verdict = verify::verify(file, survey, options_);
      verify::check_budget(file, survey, budget_, verdict);
    } catch (const Error& error) {
      throw error.within(printable(path_.native()));
    }
    const om::Model& model = file.models.front();
    print(json_ ? report::verdict_json(verdict, model) : report::verdict_text(verdict, model, path_.native()));
    return verdict.proven() ? Exit::Done : verdict.findings.empty() ? Exit::Unjudged : Exit::Found;
  }

 private:
  Path path_;
  bool json_ = false;
  verify::VerifyOptions options_;
  verify::Budget budget_;
};

}  // namespace

std::unique_ptr<Command> verify_command() { return std::make_unique<Verify>(); }

}  // namespace omc::app
