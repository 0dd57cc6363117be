#pragma once

#include "program/draft.h"
#include "report/listing.h"
#include "schedule/keep.h"

namespace omc::driver {

// Finds the draft's launches in an earlier task list, by op and launch. A split stream counts as the one it continues.
// Empty if it has none of them.
schedule::KeptPlaces kept_places(const program::Draft& draft, const report::Listing& earlier);

}  // namespace omc::driver
