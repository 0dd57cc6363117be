#include "onnx/external_data.h"

#include <algorithm>

#include "support/error.h"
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
  if (end > file.size()) refuse(Cause::TooShort, location, end);
  return file.slice(offset, length);
}

void ExternalData::refuse(Cause cause, const std::string& location, uint64_t needed_bytes) {
  Failures& failures = failed_[cause];
  const auto [entry, is_new] = failures.needed_bytes.try_emplace(location, needed_bytes);
  if (is_new || needed_bytes > entry->second) {
    entry->second = needed_bytes;
    failures.message = message_for(cause, failures);
  }
  throw Error(failures.message);
}

std::string ExternalData::message_for(Cause cause, const Failures& failures) const {
  const size_t count = failures.needed_bytes.size();
  std::vector<std::string> names;
  for (auto file = failures.needed_bytes.begin(); names.size() < std::min(count, kFilesNamed); ++file) {
    names.push_back(quote(file->first));
  }
  if (count > kFilesNamed) names.emplace_back("...");
  const std::string subject = count == 1 ? fmt::format("external data {} is", names[0])
                                         : fmt::format("{} files of external data ({}) are", count, join(names, ", "));
  const auto& [first, needed] = *failures.needed_bytes.begin();
  const std::string which = count == 1 ? "it" : names[0];
  switch (cause) {
    case Cause::Outside:
      return subject + " not inside the model's folder; save the model again with its data beside it";
    case Cause::Missing:
      return fmt::format("{} missing; {} belongs at {}", subject, which,
                         quote((model_.parent_path() / Path(first).lexically_normal()).native()));
    case Cause::LinksOutside:
      return subject + " behind a link that leads out of the model's folder; copy the data there";
    default:
      return fmt::format("{} too short: {} has {} bytes, and {} are needed", subject, which, opened_.at(first).size(),
                         needed);
  }
}

const Blob& ExternalData::open(const std::string& location) {
  if (const auto found = opened_.find(location); found != opened_.end()) return found->second;
  const Path relative = Path(location).lexically_normal();
  if (location.empty() || location.find('\0') != std::string::npos || relative.is_absolute() ||
      *relative.begin() == "..") {
    refuse(Cause::Outside, location);
  }
  const Path path = model_.parent_path() / relative;
  const Path real = resolved(path);
  if (real.empty()) refuse(Cause::Missing, location);
  // A model that is itself a link, as in a download cache, has two folders: the link's and the file's.
  if (!is_inside(real, resolved(model_.parent_path() / ".")) && !is_inside(real, resolved(model_).parent_path())) {
    refuse(Cause::LinksOutside, location);
  }
  const Blob& blob = opened_.emplace(location, Blob::whole_file(real)).first->second;
  files_.push_back(path);
  return blob;
}

}  // namespace omc::onnx_import
