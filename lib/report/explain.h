#pragma once

#include <optional>
#include <string>
#include <vector>

#include "om/file.h"
#include "report/sink.h"

// What `omc explain` prints.
namespace omc::report {

struct ExplainOptions {
  std::vector<std::string> ops;  // to say what each waits for, and who waits for it
  std::optional<uint32_t> gear;  // none: each
  bool all = false;              // the text lists every row, as the JSON always does
};

void explain_text(const om::File& file, const ExplainOptions& options, const Sink& sink);
void explain_json(const om::File& file, const ExplainOptions& options, const Sink& sink);

}  // namespace omc::report
