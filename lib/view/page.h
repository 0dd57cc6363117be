#pragma once

#include "om/file.h"
#include "support/output.h"
#include "verify/verify.h"

namespace omc::view {

// Writes one HTML page that needs no other file. Equal files give equal bytes. `verdict` is about the first model.
void write_page(const om::File& file, const verify::Verdict& verdict, OutputFile& output);

}  // namespace omc::view
