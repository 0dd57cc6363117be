#pragma once

#include "verify/verify.h"

namespace omc::verify {

// Looks in `folder` for the external weights of another compiler's ops. omc cannot know what their bytes should be, so
// it checks only their sizes. A file that is absent gets a note, since an application may give the loader another
// folder.
void check_foreign_weights(const om::Model& model, const Path& folder, Verdict& verdict);

}  // namespace omc::verify
