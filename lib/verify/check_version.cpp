// Whether one version of CANN has every form that a file uses.
#include <unordered_map>

#include "om/cann_needs.h"
#include "om/forms.h"
#include "support/error.h"
#include "support/text.h"
#include "verify/checks.h"

namespace omc::verify {
namespace {

// A use of a form that the version lacks. Either id may be none.
struct VersionFault {
  OpId op;
  TaskId task;
  std::string why;
};

std::vector<VersionFault> version_faults(const om::Model& model, Cann version) {
  std::vector<VersionFault> faults;
  for (const om::CannNeed& need : om::cann_needs(model)) {
    if (need.version <= version) continue;
    faults.push_back({need.op, need.task,
                      fmt::format("{} needs CANN {}, so {} does not load it as meant", need.form, need.version_text(),
                                  name_of(version))});
  }
  // No version registers a binary twice under one id. omc 0.1.0 gave all uses of a binary the same id.
  std::unordered_map<std::string_view, std::string_view> magic_of_id;
  for (const TaskId id : model.tasks.ids()) {
    const om::Task& task = model.tasks[id];
    if (!task.kernel || !task.op) continue;
    const om::SharedKernel& binary = om::binary_of(model, task);
    if (!binary || binary->bin_id.empty()) continue;
    const std::string_view first = magic_of_id.try_emplace(binary->bin_id, binary->magic).first->second;
    if (first == binary->magic) continue;
    faults.push_back(
        {task.op, id,
         fmt::format("its magic is {}, but every CANN version uses {}, that of the first op with its _kernel_bin_id",
                     quote(binary->magic), quote(first))});
  }
  return faults;
}

}  // namespace

void check_version(const om::File& file, Cann version, Findings& findings) {
  if (file.mobile) {
    findings.verdict.notes.emplace_back("--cann_version does not apply: CANN does not load a Kirin model");
    return;
  }
  bool passed = true;
  for (const om::Model& model : file.models) {
    for (const auto& [op, task, why] : version_faults(model, version)) {
      passed = false;
      std::vector<std::string> place;
      if (op) place.push_back("op " + quote(model.ops[op].name));
      if (task) place.push_back(fmt::format("task {}", task.index()));
      const bool is_own = op && !model.ops[op].foreign();
      findings.add_text(Check::Loader, fmt::format("{}: {}", join(place, ", "), why),
                        is_own ? fmt::format("compile again with --cann_version={}", name_of(version)) : "",
                        task && &model == &file.models.front() ? std::vector{task} : std::vector<TaskId>());
    }
  }
  if (passed) findings.verdict.notes.push_back(fmt::format("CANN {} has every form in the file", name_of(version)));
}

}  // namespace omc::verify
