#include "report/compile_json.h"

#include "report/json_parts.h"
#include "verify/verify.h"

namespace omc::report {

std::string compiled_json(const om::File& file, const std::vector<std::string>& warnings) {
  json::Writer out;
  out.begin_object().field("omc_compile", kFormatVersion).field("result", "compiled");
  write_summary_fields(out, verify::survey_of(file));
  write_lines(out, "warnings", warnings);
  return out.end().take();
}

std::string refused_json(const std::vector<std::string>& errors, const std::vector<std::string>& warnings) {
  json::Writer out;
  out.begin_object().field("omc_compile", kFormatVersion).field("result", "refused");
  write_lines(out, "errors", errors);
  write_lines(out, "warnings", warnings);
  return out.end().take();
}

}  // namespace omc::report
