#pragma once

#include <string>

#include "analysis/verify.h"

namespace omc::report {

// What `omc verify` prints. `shown` names the file in the closing line.
std::string verdict_text(const analysis::Verdict& verdict, const om::Model& model, const std::string& shown);
std::string verdict_json(const analysis::Verdict& verdict, const om::Model& model);

}  // namespace omc::report
