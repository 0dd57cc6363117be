#pragma once

#include "om/model.h"

namespace omc::lift {

// Drops the Send and Recv ops, which stand for the old plan's events, and numbers the other ops from 0 again. What a
// pair of them ordered stays ordered, by a control edge.
om::Model without_event_ops(om::Model model);

}  // namespace omc::lift
