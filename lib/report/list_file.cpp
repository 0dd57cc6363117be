// Puts the listings of a file's models and paths together.
#include "report/listing.h"
#include "support/digest.h"
#include "verify/verify.h"

namespace omc::report {

using analysis::Analysis;

ListedPath list_path(const analysis::Survey& survey, const analysis::Run& run) {
  ListedPath listed{run.path.name, run.path.gear};
  if (run.path.gear && survey.model.gears) listed.gear_values = survey.model.gears->values[*run.path.gear];
  for (const analysis::Choice& choice : run.path.choices) listed.branches.push_back(choice.name);
  return listed;
}

// The slowest path is left out, so that a change in costs is no change in the list.
Listing list_survey(const analysis::Survey& survey, const Analysis& whole, bool plain) {
  Listing listing = list_model(whole, plain);
  for (const analysis::Run& run : survey.runs) {
    if (!survey.paths || run.repeats) continue;
    listing.paths.push_back(list_model(run.analysis, plain));
    listing.paths.back().path = list_path(survey, run);
  }
  return listing;
}

Listing list_file(const om::File& file, const analysis::Survey& survey) {
  const bool plain = verify::has_plain_layout(file);
  Listing listing = list_survey(survey, *survey.whole(), plain);
  for (size_t at = 1; at < file.models.size(); ++at)
    listing.submodels.push_back(list_model(Analysis(file.models[at]), plain));
  // Most of its sections are in formats that omc does not know.
  for (const om::Partition& partition : file.partitions) {
    if (file.mobile && file.models.front().foreign() && partition.name == "TASK_INFO")
      listing.task_info = sha256(partition.data);
  }
  return listing;
}

}  // namespace omc::report
