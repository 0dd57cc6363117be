#pragma once

#include <string>

#include "verify/ranks.h"

namespace omc::report {

// What `omc verify` prints. `shown` names the file in the closing line.
std::string verdict_text(const verify::Verdict& verdict, const om::Model& model, const std::string& shown);
std::string verdict_json(const verify::Verdict& verdict, const om::Model& model);

// One of several files that were verified together.
struct RankReport {
  std::string file;
  const om::Model& model;
  const verify::Verdict& verdict;  // on that file by itself
};

// The same for the files of several ranks.
std::string ranks_text(const verify::RanksVerdict& together, std::span<const RankReport> ranks);
std::string ranks_json(const verify::RanksVerdict& together, std::span<const RankReport> ranks);

// What the verdicts add up to: a problem in any counts first, and then anything that could not be judged.
enum class Outcome : uint8_t { Verified, Unchecked, Problems };
Outcome outcome_of(const verify::Verdict& verdict, std::span<const RankReport> ranks = {});

}  // namespace omc::report
