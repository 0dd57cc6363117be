#include "atc/scratch.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <string>

#include "support/error.h"
#include "support/text.h"

namespace omc::atc {

namespace fs = std::filesystem;

ScratchFolder::ScratchFolder(const Path& parent) {
  std::string name = fs::absolute(parent) / "omc-tmp-XXXXXX";
  const auto held = OnSignal::hold();
  if (mkdtemp(name.data()) == nullptr) {
    fail("cannot create a folder in {}: {}", quote(parent.native()), std::strerror(errno));
  }
  path_ = name;
  on_signal_.emplace([this] { remove(); });
}

void ScratchFolder::remove() const {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::vector<Path> files_at(const Path& place) {
  std::error_code absent;
  if (fs::is_regular_file(place, absent)) return {place};
  std::vector<Path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(place, absent)) {
    if (entry.is_regular_file(absent)) files.push_back(entry.path());
  }
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace omc::atc
