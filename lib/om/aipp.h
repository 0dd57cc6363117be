#pragma once

#include "om/model.h"

// AIPP is image preprocessing that atc compiles into the kernel which reads an input. The caller then supplies a raw
// image, whose bytes the input's shape does not give, and the input's op notes the settings.
namespace omc::om {

bool has_aipp(const Op& input);

// The settings by name, as atc's --insert_op_conf file spells them: numbers, booleans, and words for the mode and the
// image format. Empty if the input has no AIPP. Throws an Error if they are damaged.
Attrs aipp_settings(const Op& input);

}  // namespace omc::om
