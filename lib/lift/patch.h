#pragma once

#include "lift/lift.h"

// What emit() does not know about atc's files.
namespace omc::lift {

// Before emit(): the draft, with the addresses in its cache tasks and L2 tables final.
program::Draft relocated(Lifted lifted, const program::MemoryPlan& memory);

// After emit(): adds any fusion marks, and brings the attributes that repeat offsets or the task list up to date.
om::Model with_patched_attrs(om::Model model, bool needs_fusion_marks);

}  // namespace omc::lift
