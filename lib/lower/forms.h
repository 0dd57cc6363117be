#pragma once

#include <optional>

#include "program/draft.h"
#include "support/error.h"
#include "target/cann.h"
#include "target/soc.h"

namespace omc::lower {

// Gives each op of a finished draft a form that the target version loads: GE's own where it can, and else the portable
// one. No target means the newest version. Warns of what the chosen form cannot do.
void choose_forms(program::Draft& draft, std::optional<Cann> target, const Soc& soc, Diagnostics& diagnostics);

}  // namespace omc::lower
