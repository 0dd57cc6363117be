#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "analysis/survey.h"

namespace omc::verify {

// For each switch op, the tensors from outside that any of its branches read.
using OuterReads = std::map<om::OpId, std::vector<analysis::OutputRef>>;

// `runs` take every branch of one gear, and have no fault. If the branches can affect one another only through what
// they leave in memory, this says what each switch needs there. Nothing if they can in other ways.
std::optional<OuterReads> outer_reads_if_independent(const analysis::Paths& paths,
                                                     std::span<const analysis::Run* const> runs);

}  // namespace omc::verify
