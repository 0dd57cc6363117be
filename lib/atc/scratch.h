#pragma once

#include <optional>
#include <vector>

#include "support/input.h"
#include "support/on_signal.h"

namespace omc::atc {

// A new folder inside `parent`. It is removed with all that it holds, also when a signal ends the process.
class ScratchFolder {
 public:
  explicit ScratchFolder(const Path& parent);
  ~ScratchFolder() { remove(); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const Path& path() const { return path_; }

 private:
  void remove() const;

  Path path_;
  std::optional<OnSignal> on_signal_;
};

// The regular files at or below `place`, sorted; none if there is no such place.
std::vector<Path> files_at(const Path& place);

}  // namespace omc::atc
