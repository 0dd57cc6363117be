// Whether one version of CANN has every form that a file uses.
#include "om/cann_needs.h"
#include "support/error.h"
#include "support/text.h"
#include "verify/checks.h"

namespace omc::verify {

void check_version(const om::File& file, Cann version, Findings& findings) {
  if (file.mobile) {
    findings.verdict.notes.emplace_back("--cann_version does not apply: CANN does not load a Kirin model");
    return;
  }
  bool lacks_any = false;
  for (const om::Model& model : file.models) {
    for (const om::CannNeed& need : om::cann_needs(model)) {
      if (need.version <= version) continue;
      lacks_any = true;
      findings.add(Check::Loader, [&] {
        const om::Op* op = need.op ? &model.ops[need.op] : nullptr;
        Finding finding{.message = fmt::format("{}{} needs CANN {}, so {} does not load it as meant",
                                               op != nullptr ? fmt::format("op {}: ", quote(op->name)) : "", need.form,
                                               need.version_text(), name_of(version))};
        if (op != nullptr && !op->foreign())
          finding.fix = fmt::format("compile again with --cann_version={}", name_of(version));
        if (need.task && &model == &file.models.front()) finding.tasks = {need.task};
        return finding;
      });
    }
  }
  if (!lacks_any) findings.verdict.notes.push_back(fmt::format("CANN {} has every form in the file", name_of(version)));
}

}  // namespace omc::verify
