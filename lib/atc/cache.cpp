#include "atc/cache.h"

#include <cstdlib>
#include <utility>
#include <vector>

#include "atc/scratch.h"
#include "support/digest.h"
#include "support/output.h"
#include "support/text.h"

namespace omc::atc {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFiles = "files";
constexpr std::string_view kChecksum = "checksum";

// It covers the key, so an entry cannot stand in for another.
std::string checksum_of(const std::string& key, const Path& files) { return sha256(key + digest_at(files)) + "\n"; }

}  // namespace

std::string digest_at(const Path& place) {
  std::string listing;
  for (const Path& file : files_at(place)) {
    listing += sha256(file.lexically_relative(place).native()) + sha256(Blob::whole_file(file));
  }
  return sha256(listing);
}

// `atc` is a script that starts atc.bin, and the kernels come from operator packages that are installed separately.
// Huawei's own package takes gigabytes, so its version stands for it. The bank holds the results of tuning.
std::string digest_of_build(const Path& program) {
  const Path file = fs::canonical(program);
  std::vector<Path> places{file, file.parent_path() / "atc.bin", file.parent_path().parent_path() / "version.info"};
  const std::pair<const char*, const char*> installed[] = {{"ASCEND_HOME_PATH", "compiler/version.info"},
                                                           {"ASCEND_OPP_PATH", "version.info"},
                                                           {"ASCEND_OPP_PATH", "vendors"},
                                                           {"ASCEND_CUSTOM_OPP_PATH", ""},
                                                           {"TUNE_BANK_PATH", ""}};
  for (const auto& [variable, inside] : installed) {
    const char* folders = std::getenv(variable);
    for (const std::string_view folder : split(folders != nullptr ? folders : "", ':')) {
      if (!folder.empty()) places.push_back(Path(folder) / inside);
    }
  }
  std::string digests;
  for (const Path& place : places) digests += digest_at(place);
  return sha256(digests);
}

Cache::Cache(Path folder) : folder_(std::move(folder)) {
  std::error_code problem;
  fs::create_directories(folder_, problem);
  if (problem) fail("--atc_cache: cannot create the folder {}: {}", quote(folder_.native()), problem.message());
}

std::optional<Path> Cache::find(const std::string& key, Diagnostics& diagnostics) const {
  const Path entry = folder_ / key;
  if (!fs::exists(entry)) return std::nullopt;
  if (fs::is_regular_file(entry / kChecksum) &&
      Blob::whole_file(entry / kChecksum) == Blob(checksum_of(key, entry / kFiles))) {
    return entry / kFiles;
  }
  diagnostics.warn("the atc cache entry {} is damaged, so atc runs again", quote(entry.native()));
  fs::remove_all(entry);
  return std::nullopt;
}

void Cache::store(const std::string& key, const Path& result) const {
  const ScratchFolder staging(folder_);
  const Path entry = staging.path() / key;
  Outputs copies;
  for (const Path& file : files_at(result)) {
    OutputFile& copy = copies.open(entry / kFiles / file.lexically_relative(result));
    copy.write(Blob::whole_file(file));
    copy.close();
  }
  copies.add(entry / kChecksum, checksum_of(key, result));
  copies.commit();
  std::error_code problem;
  fs::rename(entry, folder_ / key, problem);
  if (problem && !fs::exists(folder_ / key)) fail("cannot write to {}: {}", quote(folder_.native()), problem.message());
}

}  // namespace omc::atc
