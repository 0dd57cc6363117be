#pragma once

#include "analysis/analysis.h"
#include "report/dump.h"

namespace omc::report {

// Fails unless some model of the file has each stream and op that the options name.
void check_filters(const om::File& file, const DumpOptions& options);

IdVector<om::TaskId, bool> select_tasks(const analysis::Analysis& analysis, const DumpOptions& options);

}  // namespace omc::report
