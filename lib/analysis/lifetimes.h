#pragma once

#include "analysis/timeline.h"

namespace omc::analysis {

// When each buffer takes up working memory in the modelled run: from the start of its first use to the end of its last.
// The caller's memory is taken for longer: an input, and an output in the zero-copy region, for the whole run, and any
// other output until the run ends. A constant, and a buffer that nothing uses, get a span that never ran.
IdVector<BufferId, Span> live_spans(const Analysis& analysis, const Timeline& timeline);

}  // namespace omc::analysis
