#pragma once

#include <string>

#include "om/model.h"
#include "om_task.pb.h"

namespace omc::om {

constexpr uint32_t kDeviceToDevice = 3;  // a copy's kind
constexpr size_t kSlotBytes = 8;         // of one kernel argument

// A stored task has fields that only repeat what its other fields say, such as the size of its args, and fields that
// omc always leaves empty. A Task does not keep them, but the loader acts on them. Returns how one of them disagrees
// with `task`, which was read from `def`, or nothing. Of another compiler's task, only what the loader would refuse
// counts.
std::string restated_field_fault(const pb::TaskDef& def, const Task& task, const Model& model, bool mobile);

}  // namespace omc::om
