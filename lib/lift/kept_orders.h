#pragma once

#include <vector>

#include "lift/blocks.h"

namespace omc::lift {

// Two kernels that ran in this order, and must do so again.
struct KeptOrder {
  om::TaskId earlier;
  om::TaskId later;
  om::Reason reason = om::Reason::Control;
};

// The orders that the data edges do not give.
std::vector<KeptOrder> find_kept_orders(const analysis::Analysis& analysis, const SideEffects& effects,
                                        const Blocks& blocks);

}  // namespace omc::lift
