#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "om/model.h"
#include "target/cann.h"

// Which CANN versions have the forms that a model uses. docs/cann-versions.md has the same table.
namespace omc::om {

// A place where the model uses a form that the oldest known version lacks.
struct CannNeed {
  Cann version;           // the first that has the form
  std::string_view form;  // in words: "a FUSION_KERNEL task"
  OpId op;                // either may be none
  TaskId task;
  bool after_betas = false;  // the betas of `version` lack it too

  // "9.2", or "9.2 (not its beta 1)".
  std::string version_text() const;
};

std::vector<CannNeed> cann_needs(const Model& model);
// The first need for the newest version. None if the oldest known version loads the model.
std::optional<CannNeed> greatest_need(const Model& model);

// The first version whose SUPER_KERNEL task takes all the tokens of this format.
Cann first_to_take_members(std::string_view args_format);
// The first version that has the CUSTOM_KERNEL task.
constexpr Cann kFirstWithCustomKernel = Cann::V92;

}  // namespace omc::om
