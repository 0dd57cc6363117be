#include "onnx/external_data.h"

#include <algorithm>

#include "support/error.h"
#include "support/text.h"

namespace omc::onnx_import {
namespace {

// Empty if there is no such file.
Path resolved(const Path& path) {
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored);
}

bool is_inside(const Path& file, const Path& folder) {
  return !folder.empty() && std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first == folder.end();
}

}  // namespace

const Blob& ExternalData::open(const std::string& location) {
  if (const auto found = opened_.find(location); found != opened_.end()) return found->second;
  const Path relative = Path(location).lexically_normal();
  if (location.empty() || location.find('\0') != std::string::npos || relative.is_absolute() ||
      *relative.begin() == "..") {
    fail("external data {} is not inside the model's folder; save the model again with its data beside it",
         quote(location));
  }
  const Path path = model_.parent_path() / relative;
  const Path real = resolved(path);
  if (real.empty()) fail("external data {} is missing; it belongs at {}", quote(location), quote(path.native()));
  // A model that is itself a link, as in a download cache, has two folders: the link's and the file's.
  if (!is_inside(real, resolved(model_.parent_path() / ".")) && !is_inside(real, resolved(model_).parent_path())) {
    fail("external data {} is a link that leads out of the model's folder; copy the file there", quote(location));
  }
  const Blob& blob = opened_.emplace(location, Blob::whole_file(real)).first->second;
  files_.push_back(path);
  return blob;
}

}  // namespace omc::onnx_import
