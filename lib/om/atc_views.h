#pragma once

#include <string>

#include "om/file.h"

// atc's own two views of a file that was read, for scripts that parse them.
namespace omc::om {

// As `atc --mode=1` writes it: the first model's definition, without tasks, sizes or data.
std::string atc_json(const File& file);
// As `atc --mode=6` prints it.
std::string atc_info(const File& file);

}  // namespace omc::om
