// A file with gears or branches has several runs. The caller of each rank picks the same gear, so gears are held
// against one another by position. Which branch a rank takes depends on its data, which omc cannot see.
#include "verify/ranks.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/collectives.h"
#include "analysis/names.h"
#include "support/text.h"
#include "verify/meetings.h"

namespace omc::verify {
namespace {

using Runs = std::vector<const Run*>;

size_t gear_count(const RankFile& rank) { return rank.survey.model.gears ? rank.survey.model.gears->values.size() : 0; }

// Why the order of the rank's tasks is not known; empty if it is.
std::string obstacle_of(const RankFile& rank) {
  if (!has_plain_layout(rank.file) || !rank.survey.obstacle.empty()) return "omc cannot follow its tasks";
  const auto completes = [](const Run& run) { return run.analysis.order.complete(); };
  return std::all_of(rank.survey.runs.begin(), rank.survey.runs.end(), completes) ? "" : "it deadlocks by itself";
}

// A file without gears runs the same way in each gear of the others.
Runs runs_in(const RankFile& rank, size_t gear) {
  Runs runs;
  for (const Run& run : rank.survey.runs) {
    if (run.path.gear.value_or(gear) == gear) runs.push_back(&run);
  }
  return runs;
}

// The name of a collective that runs only in one branch, or nothing.
std::optional<std::string> collective_in_branch(const Runs& runs) {
  for (const Run* run : runs) {
    const Analysis& analysis = run->analysis;
    if (run->path.choices.empty()) continue;
    for (const auto& [channel, actors] : find_collectives(analysis.model, analysis.flow)) {
      for (const ActorId id : actors) {
        const Actor& actor = analysis.flow.actors[id];
        const TaskPath::Step* step = run->path.find(analysis.model.tasks[actor.task].stored);
        if (step != nullptr && step->within) return name_of(analysis.model, analysis.flow, actor);
      }
    }
  }
  return std::nullopt;
}

class RanksCheck {
 public:
  explicit RanksCheck(std::span<const RankFile> ranks) : ranks_(ranks) {}

  RanksVerdict run() && {
    size_t gears = 0;
    for (const RankFile& rank : ranks_) gears = std::max(gears, gear_count(rank));
    for (size_t rank = 0; rank < ranks_.size(); ++rank) {
      std::string obstacle = obstacle_of(ranks_[rank]);
      if (const size_t own = gear_count(ranks_[rank]); own != 0 && own != gears) {
        obstacle = fmt::format("it has {}, and another rank has {}", count_of(own, "gear"), gears);
      }
      if (!obstacle.empty()) doubt(fmt::format("how the ranks meet: for rank {}, {}", rank, obstacle));
    }
    if (findings_.verdict.unchecked.empty()) {
      for (size_t gear = 0; gear < std::max<size_t>(gears, 1); ++gear) check_gear(gear);
    }
    result_.verdict = std::move(findings_.verdict);
    if (result_.verdict.proven() && result_.meetings == 0) {
      result_.verdict.notes.emplace_back("no file has a collective; a kernel counts as one only if it is marked");
    }
    return std::move(result_);
  }

 private:
  void check_gear(size_t gear) {
    std::vector<Runs> runs;
    size_t most = 0;
    for (const RankFile& rank : ranks_) most = std::max(most, runs.emplace_back(runs_in(rank, gear)).size());
    const bool alike = std::all_of(runs.begin(), runs.end(), [&](const Runs& own) { return own.size() == most; });
    for (size_t rank = 0; rank < ranks_.size(); ++rank) {
      const std::optional<std::string> name = collective_in_branch(runs[rank]);
      if (!name) continue;
      doubt(fmt::format("the collective {} of rank {} lies in a branch, and the ranks may take different ones",
                        quote(*name), rank));
      if (!alike) return;
      break;
    }
    for (size_t at = 0; at < most; ++at) {
      Runs together;
      for (const Runs& own : runs) together.push_back(own[std::min(at, own.size() - 1)]);
      check_together(together);
    }
  }

  void check_together(const Runs& runs) {
    std::vector<const Analysis*> analyses;
    for (const Run* run : runs) analyses.push_back(&run->analysis);
    Findings found;
    const std::vector<Meeting> meetings = find_meetings(analyses, found);
    check_circular_waits(analyses, meetings, found);
    for (size_t rank = 0; rank < runs.size(); ++rank) check_held_cores(*analyses[rank], rank, found);

    std::set<std::string_view> groups;
    for (const Meeting& meeting : meetings) groups.insert(meeting.group);
    result_.groups = std::max(result_.groups, groups.size());
    result_.meetings = std::max(result_.meetings, meetings.size());
    for (Finding& finding : found.verdict.findings) report(std::move(finding), runs);
    for (std::string& text : found.verdict.unchecked) doubt(std::move(text));
    findings_.verdict.omitted += found.verdict.omitted;
  }

  // What several runs have in common is reported for the first.
  void report(Finding finding, const Runs& runs) {
    if (!said_.insert(finding.message).second) return;
    for (size_t at = 0; at < finding.tasks.size(); ++at) {
      const Run& run = *runs[finding.ranks[at]];
      finding.tasks[at] = TaskId(number_of(run.analysis.model, finding.tasks[at]));
      if (finding.path.empty()) finding.path = run.path.name;
    }
    if (!finding.path.empty()) finding.message.insert(0, finding.path + ": ");
    findings_.add(finding.check, [&] { return finding; });
  }

  void doubt(std::string text) {
    if (said_.insert(text).second) findings_.verdict.unchecked.push_back(std::move(text));
  }

  std::span<const RankFile> ranks_;
  Findings findings_;
  std::set<std::string> said_;
  RanksVerdict result_;
};

}  // namespace

RanksVerdict verify_ranks(std::span<const RankFile> ranks) { return RanksCheck(ranks).run(); }

}  // namespace omc::verify
