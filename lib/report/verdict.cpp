#include "report/verdict.h"

#include <algorithm>

#include "om/forms.h"
#include "report/json_parts.h"
#include "support/error.h"
#include "support/text.h"

namespace omc::report {
namespace {

using analysis::Role;
using verify::Finding;
using verify::Verdict;

// The first rank that loads the same file as this one.
size_t first_with_file(std::span<const RankReport> ranks, const RankReport& rank) {
  return std::ranges::find(ranks, rank.file, &RankReport::file) - ranks.begin();
}

std::string problem_count(const Verdict& verdict, std::span<const RankReport> ranks = {}) {
  size_t shown = verdict.findings.size();
  size_t omitted = verdict.omitted;
  for (const RankReport& rank : ranks) {
    if (&ranks[first_with_file(ranks, rank)] != &rank) continue;
    shown += rank.verdict.findings.size();
    omitted += rank.verdict.omitted;
  }
  return count_of(shown + omitted, "problem") + (omitted == 0 ? "" : fmt::format(", {} of them not shown", omitted));
}

std::string closing_line(const Verdict& verdict, const om::Model& model) {
  if (!verdict.findings.empty()) return problem_count(verdict);
  if (!verdict.unchecked.empty()) return "not verified: no problem was found, but the file could not be judged in full";
  const auto waits = std::count_if(model.tasks.begin(), model.tasks.end(),
                                   [](const om::Task& task) { return analysis::role_of(task.type) == Role::Wait; });
  std::vector<std::string> paths;
  if (verdict.gears > 0) paths.push_back(fmt::format("each of {}", count_of(verdict.gears, "gear")));
  if (verdict.conditions > 0)
    paths.push_back(fmt::format("every branch of {}", count_of(verdict.conditions, "run-time condition")));
  return fmt::format("verified: {} on {} with {}; no deadlock, lost dependency or memory race{}",
                     count_of(model.tasks.size(), "task"), count_of(model.stream_num, "stream"),
                     count_of(static_cast<uint64_t>(waits), "event pair"),
                     paths.empty() ? "" : " in " + join(paths, " and "));
}

std::string closing_line(const verify::RanksVerdict& together, std::span<const RankReport> ranks) {
  const Outcome outcome = outcome_of(together.verdict, ranks);
  if (outcome == Outcome::Problems) return problem_count(together.verdict, ranks);
  if (!together.verdict.proven())
    return "not verified: no problem was found, but the ranks could not be judged in full";
  const std::string agreement =
      fmt::format("agree on {} in {}", count_of(together.meetings, "collective"), count_of(together.groups, "group"));
  return outcome == Outcome::Verified
             ? fmt::format("verified: they {}; no deadlock across groups", agreement)
             : fmt::format("not verified: they {}, but a file could not be judged in full", agreement);
}

// `models` has the one model of the file, or that of each rank.
void write_finding(JsonReport& out, const Finding& finding, const std::vector<const om::Model*>& models) {
  out.field("check", name_of(finding.check)).field("message", finding.message);
  out.optional_field("fix", finding.fix);
  out.optional_field("path", finding.path);
  out.key("tasks").begin_array();
  for (size_t at = 0; at < finding.tasks.size(); ++at) {
    const om::TaskId id = finding.tasks[at];
    const om::Model& model = *models[finding.ranks.empty() ? 0 : finding.ranks[at]];
    const om::Task& task = model.tasks[id];
    out.begin_object().field("index", id.index()).field("type", om::name_of(om::stored_type(model, task)));
    out.field("stream", task.stream.index());
    if (!finding.ranks.empty()) out.field("rank", finding.ranks[at]);
    if (task.op && analysis::role_of(task.type) == Role::Work) out.field("op", model.ops[task.op].name);
    out.end();
  }
  out.end().field("tensors", finding.tensors);
  if (finding.bytes) out.field("bytes", std::vector{finding.bytes->begin, finding.bytes->end});
}

std::string lines_of(const Verdict& verdict) {
  std::string text;
  for (const Finding& finding : verdict.findings) {
    text += fmt::format("{}: {}\n", name_of(finding.check), finding.message);
    if (!finding.fix.empty()) text += fmt::format("  fix: {}\n", finding.fix);
  }
  for (const std::string& item : verdict.unchecked) text += fmt::format("not checked: {}\n", item);
  for (const std::string& note : verdict.notes) text += fmt::format("note: {}\n", note);
  return text;
}

void write_fields(JsonReport& out, Outcome outcome, const Verdict& verdict,
                  const std::vector<const om::Model*>& models) {
  constexpr std::array kResults{"verified", "unchecked", "problems"};
  out.field("result", kResults.at(static_cast<size_t>(outcome)));
  out.rows("findings", verdict.findings, [&](const Finding& finding) { write_finding(out, finding, models); });
  out.field("omitted_findings", verdict.omitted);
  out.values("unchecked", verdict.unchecked);
  out.values("notes", verdict.notes);
}

}  // namespace

Outcome outcome_of(const Verdict& verdict, std::span<const RankReport> ranks) {
  const auto of_one = [](const Verdict& one) {
    return one.proven() ? Outcome::Verified : one.findings.empty() ? Outcome::Unchecked : Outcome::Problems;
  };
  Outcome worst = of_one(verdict);
  for (const RankReport& rank : ranks) worst = std::max(worst, of_one(rank.verdict));
  return worst;
}

std::string verdict_text(const Verdict& verdict, const om::Model& model, const std::string& shown) {
  return lines_of(verdict) + fmt::format("{}: {}\n", printable(shown), closing_line(verdict, model));
}

std::string verdict_json(const Verdict& verdict, const om::Model& model) {
  JsonReport out;
  out.field("omc_verify", kFormatVersion);
  write_fields(out, outcome_of(verdict), verdict, {&model});
  return out.end().take();
}

std::string ranks_text(const verify::RanksVerdict& together, std::span<const RankReport> ranks) {
  std::string text;
  for (size_t at = 0; at < ranks.size(); ++at) {
    const std::string title = fmt::format("rank {}, {}", at, ranks[at].file);
    const size_t first = first_with_file(ranks, ranks[at]);
    text += first == at ? verdict_text(ranks[at].verdict, ranks[at].model, title)
                        : fmt::format("{}: the same file as rank {}\n", printable(title), first);
  }
  return text + lines_of(together.verdict) + fmt::format("{} ranks: {}\n", ranks.size(), closing_line(together, ranks));
}

std::string ranks_json(const verify::RanksVerdict& together, std::span<const RankReport> ranks) {
  std::vector<const om::Model*> models;
  for (const RankReport& rank : ranks) models.push_back(&rank.model);
  JsonReport out;
  out.field("omc_verify", kFormatVersion);
  write_fields(out, outcome_of(together.verdict, ranks), together.verdict, models);
  out.field("groups", together.groups).field("collectives", together.meetings);
  out.sections("ranks", ranks, [&](const RankReport& rank) {
    out.field("file", rank.file);
    write_fields(out, outcome_of(rank.verdict), rank.verdict, {&rank.model});
  });
  return out.end().take();
}

}  // namespace omc::report
