#pragma once

#include <cstdint>
#include <vector>

#include "analysis/analysis.h"

namespace omc::view {

// The streams that share one row of the page, as positions in Ordering::lanes(), in the order in which they run.
using Row = std::vector<uint32_t>;

// Gives each stream a row, except that one made by splitting joins the row of the full stream before it. If damage
// lets the work of the two overlap, they stay apart. Their records and waits may overlap in any file.
std::vector<Row> group_streams(const analysis::Analysis& analysis);

}  // namespace omc::view
