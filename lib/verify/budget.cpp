#include "verify/budget.h"

#include <algorithm>
#include <string>

#include "analysis/timeline.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::verify {
namespace {

void check_time(const om::File& file, const analysis::Survey& survey, double most_us, Verdict& verdict) {
  const auto completes = [](const analysis::Run& run) { return run.analysis.order.complete(); };
  if (!beyond_judgement(file, survey).empty() || !std::ranges::all_of(survey.runs, completes)) {
    verdict.unchecked.emplace_back("--max_us: omc cannot model a whole run of this file");
    return;
  }
  const analysis::Run& slowest = survey.slowest();
  const analysis::Timeline timeline = analysis::model_timeline(slowest.analysis);
  if (timeline.estimated) verdict.notes.emplace_back("--max_us is held against estimated costs");
  if (const double us = timing::to_us(timeline.end); us > most_us) {
    const std::string& path = slowest.path.name;
    const std::string message =
        fmt::format("the modelled time{} is {} us, and --max_us is {}", path.empty() ? "" : " of " + path, us, most_us);
    verdict.findings.push_back({.check = Check::Budget, .message = message, .path = path});
  }
}

}  // namespace

void check_budget(const om::File& file, const analysis::Survey& survey, const Budget& budget, Verdict& verdict) {
  // The models of a dynamic-shape file each have their own counts, so the largest is held against the budget.
  const auto check = [&](std::string_view name, auto om::Model::*figure, std::string_view flag, auto most, auto shown) {
    uint64_t used = 0;
    for (const om::Model& model : file.models) used = std::max<uint64_t>(used, model.*figure);
    if (!most || used <= *most) return;
    verdict.findings.push_back({Check::Budget,
                                fmt::format("{} is {}, and {} is {}", name, shown(used), flag, shown(*most)),
                                fmt::format("compile with {}={}, which gives up time to stay within it", flag, *most)});
  };
  const auto count = [](uint64_t number) { return std::to_string(number); };
  const auto size = [](uint64_t bytes) { return fmt::format("{} ({})", bytes, byte_size(bytes)); };
  if (budget.us) check_time(file, survey, *budget.us, verdict);
  check("stream_num", &om::Model::stream_num, "--max_streams", budget.streams, count);
  check("event_num", &om::Model::event_num, "--max_events", budget.events, count);
  check("memory_size", &om::Model::memory_size, "--max_memory", budget.memory, size);
}

}  // namespace omc::verify
