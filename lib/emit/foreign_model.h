#pragma once

#include "om/model.h"

// Another compiler repeats parts of the plan in attributes and in marks. These bring them in line with the new plan.
namespace omc::emit {

// atc puts one FUSION_START and one FUSION_END around the AI Core kernels of each stream.
constexpr uint32_t kFusionMarksPerStream = 2;
void add_fusion_marks(om::Model& model);

void update_foreign_attrs(om::Model& model);

}  // namespace omc::emit
