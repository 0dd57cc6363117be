#pragma once

#include <string>

#include "verify/verify.h"

namespace omc::report {

// What `omc verify` prints. `shown` names the file in the closing line.
std::string verdict_text(const verify::Verdict& verdict, const om::Model& model, const std::string& shown);
std::string verdict_json(const verify::Verdict& verdict, const om::Model& model);

}  // namespace omc::report
