#pragma once

#include "driver/plan.h"
#include "program/draft.h"

namespace omc::driver {

// Plans each gear and each branch of a draft alone, with plan(), and joins the results. The caps hold for the whole.
// Warns if a kept plan has become slow.
program::Plan plan_regions(const program::Draft& draft, const Soc& soc, PlanOptions options, Diagnostics& diagnostics);

}  // namespace omc::driver
