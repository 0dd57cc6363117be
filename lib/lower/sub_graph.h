#pragma once

#include <vector>

#include "lower/context.h"
#include "lower/scopes.h"
#include "om/model.h"

namespace omc::lower {

// Adds the ops inside a SuperKernel, whose own op must be the newest, and gives that op its ports and control edges.
// Later nodes then attach their edges to it. `infos` has an entry per member. Returns the members' ops.
std::vector<om::OpId> add_sub_graph(Context& context, const Formed& formed, FusionId fusion, om::OpId parent,
                                    const std::vector<om::MemberInfo>& infos);

}  // namespace omc::lower
