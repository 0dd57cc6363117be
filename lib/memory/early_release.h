#pragma once

#include "memory/footprint.h"

namespace omc::memory {

// `order`, but a few jobs that together free at least as many bytes as they take run as soon as they can. In training,
// for example, a weight's gradient and its update then follow that layer's backward step.
schedule::Order with_early_releases(const schedule::Problem& problem, const Footprint& footprint,
                                    const schedule::Order& order);

}  // namespace omc::memory
