#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/error.h"
#include "support/input.h"

namespace omc::plan_cache {

// A folder of checksummed files, one per key. Each appears whole, so compiles can share the folder without locks.
class CacheStore {
 public:
  CacheStore(Path folder, Diagnostics& diagnostics) : folder_(std::move(folder)), diagnostics_(diagnostics) {}

  // `kind` is the file's suffix.
  Path path_of(std::string_view kind, std::string_view key) const;
  // Nothing if there is no such entry. A damaged one is an Error.
  std::optional<std::string> get(std::string_view kind, std::string_view key);
  // Takes effect at save(). It warns if it replaces a damaged entry.
  void put(std::string_view kind, std::string_view key, std::string_view content);
  // In the order of put().
  void save() const;

  const Path& folder() const { return folder_; }
  const std::vector<Path>& files_read() const { return files_read_; }

 private:
  Path folder_;
  Diagnostics& diagnostics_;
  std::vector<std::pair<Path, std::string>> pending_;
  std::vector<Path> files_read_;
};

}  // namespace omc::plan_cache
