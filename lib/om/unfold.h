#pragma once

#include <string>
#include <unordered_set>

#include "om/model.h"
#include "omc_notes.pb.h"

// The parts of unfolded(). Heavy: include it only in lib/om.
namespace omc::om {

// Appends the ops that exist only in the portable form. This moves the model's ops, so hold no reference to one.
class AddedOps {
 public:
  explicit AddedOps(Model& model);

  // `wanted`, with a suffix if an op has that name.
  std::string unique_name(const std::string& wanted);
  // Gives the op an id, and notes which of the model's own ops it serves.
  OpId add(Op op, OpId served);

 private:
  Model& model_;
  std::unordered_set<std::string> names_;
};

void attach_notes(Op& op, const pb::PortableNotes& notes);

// Fails unless the two models are written as the same ops and tasks. `found` is what a file holds.
void require_same(const Model& found, const Model& expected);

// Turns a SUPER_KERNEL task into a KERNEL task with the same slots.
void unfold_super_kernel(Model& model, TaskId task, AddedOps& added);

}  // namespace omc::om
