// Whether one version of CANN has every form that a file uses.
#include <unordered_map>

#include "om/cann_needs.h"
#include "om/forms.h"
#include "support/error.h"
#include "support/text.h"
#include "verify/checks.h"

namespace omc::verify {
namespace {

class VersionCheck {
 public:
  VersionCheck(const om::File& file, Cann version, Findings& findings)
      : file_(file), version_(version), findings_(findings) {}

  void run() {
    for (const om::Model& model : file_.models) {
      for (const om::CannNeed& need : om::cann_needs(model)) {
        if (need.version <= version_) continue;
        reject(model, need.op, need.task,
               fmt::format("{} needs CANN {}, so {} does not load it as meant", need.form, need.version_text(),
                           name_of(version_)));
      }
      check_magics(model);
    }
    if (passed_)
      findings_.verdict.notes.push_back(fmt::format("CANN {} has every form in the file", name_of(version_)));
  }

 private:
  // No version registers a binary twice under one id. omc 0.1.0 gave all uses of a binary the same id.
  void check_magics(const om::Model& model) {
    std::unordered_map<std::string_view, std::string_view> magic_of_id;
    for (const TaskId id : model.tasks.ids()) {
      const om::Task& task = model.tasks[id];
      if (!task.kernel || !task.op) continue;
      const om::SharedKernel& binary = om::binary_of(model, task);
      if (!binary || binary->bin_id.empty()) continue;
      const std::string_view first = magic_of_id.try_emplace(binary->bin_id, binary->magic).first->second;
      if (first == binary->magic) continue;
      reject(
          model, task.op, id,
          fmt::format("its magic is {}, but every CANN version uses {}, that of the first op with its _kernel_bin_id",
                      quote(binary->magic), quote(first)));
    }
  }

  void reject(const om::Model& model, OpId op, TaskId task, const std::string& why) {
    passed_ = false;
    findings_.add(Check::Loader, [&] {
      std::vector<std::string> place;
      if (op) place.push_back("op " + quote(model.ops[op].name));
      if (task) place.push_back(fmt::format("task {}", task.index()));
      Finding finding{.message = fmt::format("{}: {}", join(place, ", "), why)};
      if (op && !model.ops[op].foreign())
        finding.fix = fmt::format("compile again with --cann_version={}", name_of(version_));
      if (task && &model == &file_.models.front()) finding.tasks = {task};
      return finding;
    });
  }

  const om::File& file_;
  Cann version_;
  Findings& findings_;
  bool passed_ = true;
};

}  // namespace

void check_version(const om::File& file, Cann version, Findings& findings) {
  if (file.mobile) {
    findings.verdict.notes.emplace_back("--cann_version does not apply: CANN does not load a Kirin model");
    return;
  }
  VersionCheck(file, version, findings).run();
}

}  // namespace omc::verify
