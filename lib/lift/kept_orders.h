#pragma once

#include <vector>

#include "lift/foreign_run.h"

namespace omc::lift {

// Two ops whose kernels ran in this order, and must do so again.
struct KeptOrder {
  om::OpId earlier;
  om::OpId later;
  om::Reason reason = om::Reason::Control;
};

// The orders that the data edges do not give.
std::vector<KeptOrder> find_kept_orders(const ForeignRun& run);

}  // namespace omc::lift
