#pragma once

#include "analysis/analysis.h"
#include "report/sink.h"

namespace omc::view {

// One model as page/model.js reads it; the format is private to the page. Times are modelled microseconds, names are
// printable, and tasks and buffers are referred to by position. Takes any model that the reader returns.
// `path` names its gear and branches, and is often empty.
void write_model(const analysis::Analysis& analysis, std::string_view path, report::JsonReport& out);

}  // namespace omc::view
