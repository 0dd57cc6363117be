#include <map>

#include "commands.h"
#include "format_flag.h"
#include "om/weight_files.h"
#include "report/verdict.h"
#include "support/text.h"
#include "target/soc.h"
#include "verify/budget.h"
#include "verify/foreign_weights.h"

namespace omc::app {
namespace {

// A file with its verdict. The survey refers to the file, so this stays where it is made.
struct Verified {
  Verified(const Path& path, om::File read, verify::VerifyOptions options, const verify::Budget& budget)
      : file(std::move(read)), survey(verify::survey_of(file)), verdict(verify::verify(file, survey, options)) {
    verify::check_foreign_weights(survey.model, om::weight_folder(path), verdict);
    verify::check_budget(file, survey, budget, verdict);
  }

  const om::File file;
  const analysis::Survey survey;
  verify::Verdict verdict;
};

Exit exit_for(report::Outcome outcome) {
  if (outcome == report::Outcome::Verified) return Exit::Done;
  return outcome == report::Outcome::Problems ? Exit::Found : Exit::Unjudged;
}

class Verify : public Command {
 public:
  About about() const override {
    return {"verify", "Prove a file's schedule free of deadlocks and races, or show why it is not",
            "omc verify model.om"};
  }

  void declare(Flags& flags) override {
    flags.positionals("FILE", paths_,
                      "an .om or .omc, from omc or from atc; or one for each rank, to check their collectives too");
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
    options_.beside_other_ranks = paths_.size() > 1;
    std::map<Path, Verified> files;  // several ranks may load one file
    for (const Path& path : paths_) {
      if (files.contains(path)) continue;
      om::File file = om::read_om(path);
      if (budget_.us) warn_if_assumed(file.models.front().soc_version, diagnostics);
      try {
        files.try_emplace(path, path, std::move(file), options_, budget_);
      } catch (const Error& error) {
        throw error.within(printable(path.native()));
      }
    }
    if (paths_.size() > 1) return report_on_ranks(files);
    const verify::Verdict& verdict = files.begin()->second.verdict;
    const om::Model& model = files.begin()->second.survey.model;
    print(json_ ? report::verdict_json(verdict, model) : report::verdict_text(verdict, model, paths_.front().native()));
    return exit_for(report::outcome_of(verdict));
  }

 private:
  Exit report_on_ranks(const std::map<Path, Verified>& files) const {
    std::vector<verify::RankFile> ranks;
    std::vector<report::RankReport> reports;
    for (const Path& path : paths_) {
      const Verified& rank = files.at(path);
      reports.push_back({path.native(), rank.survey.model, rank.verdict});
      ranks.push_back({rank.file, rank.survey});
    }
    const verify::RanksVerdict together = verify::verify_ranks(ranks);
    print(json_ ? report::ranks_json(together, reports) : report::ranks_text(together, reports));
    return exit_for(report::outcome_of(together.verdict, reports));
  }

  std::vector<Path> paths_;
  bool json_ = false;
  verify::VerifyOptions options_{.weight_files = true};
  verify::Budget budget_;
};

}  // namespace

std::unique_ptr<Command> verify_command() { return std::make_unique<Verify>(); }

}  // namespace omc::app
