#pragma once

#include <optional>
#include <string>

#include "support/error.h"
#include "support/input.h"

namespace omc::atc {

// The digest of a file, or of the names and contents of a folder's files. It does not depend on where they lie.
std::string digest_at(const Path& place);

// Tells one installation of atc from another.
std::string digest_of_build(const Path& program);

// The folder of --atc_cache. It has a folder for each key, which holds all that atc wrote and a checksum of that. Each
// appears whole, so compiles can share the cache without locks.
class Cache {
 public:
  // Creates the folder if it is missing.
  explicit Cache(Path folder);

  // The folder with atc's files. A damaged entry is removed, with a warning.
  std::optional<Path> find(const std::string& key, Diagnostics& diagnostics) const;
  // Copies the files of `result`. If another compile has stored the key meanwhile, its entry stays.
  void store(const std::string& key, const Path& result) const;

 private:
  Path folder_;
};

}  // namespace omc::atc
