#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "om/model.h"

// The portable forms, in which older CANN versions load declared launches and SuperKernels.
//
// A Model always has one op for a node, with a CUSTOM_KERNEL task per declared launch, and a SuperKernel op with its
// members and a SUPER_KERNEL task. Op::form says how the file holds them. The writer *unfolds* an op of the portable
// form into plain ops and KERNEL tasks, and the reader *folds* those back, so no other code needs to know two shapes.
namespace omc::om {

// The type that the task has in the file, which is what reports show and what takes queue entries.
TaskType stored_type(const Model& model, const Task& task);

// How the loader finds the binary of a task that has a kernel and an op.
const SharedKernel& binary_of(const Model& model, const Task& task);

// The position in Model::tilings of what the task gives to `op`, which is its own op or a member of that.
inline std::optional<uint32_t> tiling_of(const Op& op, const Task& task) {
  return task.kernel && task.kernel->tiling ? task.kernel->tiling : op.tiling;
}

// The name of the op that a launch has in the portable form: "node/launch", or "node/#2" for one without a name.
// The only launch of a node keeps the node's name.
std::string launch_op_name(std::string_view node, std::string_view launch, size_t position, size_t launches);

bool has_portable_ops(const Model& model);

// The ops and tasks as the loader will read them. Each op keeps its position, and new ones follow the last.
Model unfolded(Model model);

// Undoes unfolded() on a model that was just read. If unfolding the result would not give back what the file holds,
// then the loader would run something else than omc shows. Such a model stays as it was read, and gets a defect.
void fold(Model& model);

}  // namespace omc::om
