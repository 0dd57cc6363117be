#include "onnx/external_data.h"

#include <algorithm>

#include "support/error.h"
#include "support/file_kind.h"
#include "support/text.h"

namespace omc::onnx_import {
namespace {

constexpr size_t kFilesNamed = 3;

// Empty if there is no such file.
Path resolved(const Path& path) {
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored);
}

bool is_inside(const Path& file, const Path& folder) {
  return !folder.empty() && std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first == folder.end();
}

}  // namespace

Blob ExternalData::read(const std::string& location, uint64_t offset, uint64_t length) {
  const Blob& file = open(location);
  const uint64_t end = offset + std::min(length, UINT64_MAX - offset);
  if (end <= file.size()) return file.slice(offset, length);
  uint64_t& needed = needed_bytes_[location];
  needed = std::max(needed, end);
  refuse(location, "too short",
         fmt::format("omc needs {} bytes of {}, which has {}", needed, quote(location), file.size()));
}

void ExternalData::refuse(const std::string& location, std::string_view cause, std::string detail) {
  std::map<std::string, std::string>& files = failed_[cause];
  files[location] = std::move(detail);
  if (files.size() == 1) fail("external data {} is {}; {}", quote(location), cause, files[location]);
  std::vector<std::string> names;
  for (auto file = files.begin(); file != files.end() && names.size() < kFilesNamed; ++file) {
    names.push_back(quote(file->first));
  }
  if (files.size() > kFilesNamed) names.emplace_back("...");
  fail("{} files of external data ({}) are {}; {}", files.size(), join(names, ", "), cause, files.begin()->second);
}

const Blob& ExternalData::open(const std::string& location) {
  if (const auto found = opened_.find(location); found != opened_.end()) return found->second;
  const Path relative = Path(location).lexically_normal();
  if (location.empty() || location.find('\0') != std::string::npos || relative.is_absolute() ||
      *relative.begin() == "..") {
    refuse(location, "not inside the model's folder", "save the model again with its data beside it");
  }
  const Path path = model_.parent_path() / relative;
  const Path real = resolved(path);
  if (real.empty()) refuse(location, "missing", fmt::format("omc looked for {}", quote(path.native())));
  // A model that is itself a link, as in a download cache, has two folders: the link's and the file's.
  if (!is_inside(real, resolved(model_.parent_path() / ".")) && !is_inside(real, resolved(model_).parent_path())) {
    refuse(location, "behind a link that leads out of the model's folder", "copy the data there");
  }
  try {
    const Blob file = Blob::whole_file(real);
    if (!file.empty()) refuse_stand_in(path);
    files_.push_back(path);
    return opened_.emplace(location, file).first->second;
  } catch (const Error& error) {
    refuse(location, "not usable", error.what());
  }
}

}  // namespace omc::onnx_import
