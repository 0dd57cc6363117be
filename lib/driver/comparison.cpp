#include "driver/comparison.h"

#include <map>

#include "analysis/timeline.h"
#include "lift/part_proof.h"
#include "lift/proof.h"
#include "support/error.h"
#include "verify/verify.h"

namespace omc::driver {

namespace {

// The comparison follows one run of each model, which stands for all its runs only if the file verifies.
template <typename Compare>
void require_no_difference(const om::File& file, const Compare& first_difference) {
  const verify::Verdict verdict = verify::verify(file);
  const std::string difference = !verdict.findings.empty() ? verdict.findings[0].message
                                 : !verdict.proven()       ? verdict.unchecked[0]
                                                           : first_difference(file.models[0]);
  if (!difference.empty())
    fail("the new plan is not provably equal to the old, so nothing was written: {}", difference);
}

}  // namespace

void require_same_dataflow(const om::Model& before, const Path& written) {
  require_no_difference(om::read_om(written),
                        [&](const om::Model& after) { return lift::first_difference(before, after); });
}

void require_same_dataflow(const std::vector<graph::Part>& parts, const Path& written,
                           const std::vector<om::WeightPiece>& weights) {
  om::File file = om::read_om(written);
  std::map<std::string_view, Blob> staged;
  for (const om::WeightPiece& piece : weights) staged.emplace(piece.file, piece.data);
  for (om::WeightPiece& piece : file.models[0].weights) {
    if (!piece.file.empty()) piece.data = staged.at(piece.file);
  }
  require_no_difference(file, [&](const om::Model& whole) { return lift::first_difference_from_parts(parts, whole); });
}

std::string compare_plans(const om::Model& before, const om::Model& after, timing::Overheads overheads) {
  std::string text = fmt::format("  {:<14}{:>14}{:>14}\n", "re-planned", "before", "after");
  const auto row = [&](std::string_view name, const auto& figure) {
    text += fmt::format("  {:<14}{:>14}{:>14}\n", name, figure(before), figure(after));
  };
  row("memory_size", [](const om::Model& model) { return model.memory_size; });
  row("stream_num", [](const om::Model& model) { return model.stream_num; });
  row("event_num", [](const om::Model& model) { return model.event_num; });
  row("modelled us", [&](const om::Model& model) {
    timing::Time end = 0;
    const analysis::Survey survey(model);
    for (const analysis::Run& run : survey.runs) {
      end = std::max(end, analysis::model_timeline(run.analysis, overheads).end);
    }
    return fmt::format("{:.1f}", timing::to_us(end));
  });
  return text;
}

}  // namespace omc::driver
