#pragma once

#include "driver/kept_plan.h"
#include "program/regions.h"

namespace omc::driver {

// Takes the kept plan of a draft with choices apart, as join_plans() had put it together. A region that has none of the
// earlier launches gets an empty plan.
IdVector<program::RegionId, KeptPlan> split_kept_plan(const KeptPlan& whole, const program::Regions& regions);

}  // namespace omc::driver
