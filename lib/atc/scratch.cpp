#include "atc/scratch.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <set>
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
  // atc follows links to folders. Each folder is entered once, since a link may lead back.
  std::set<Path> entered{fs::canonical(place, absent)};
  fs::recursive_directory_iterator walk(place, fs::directory_options::follow_directory_symlink, absent);
  for (; walk != fs::end(walk); ++walk) {
    if (walk->is_regular_file(absent)) files.push_back(walk->path());
    if (walk->is_directory(absent) && !entered.insert(fs::canonical(*walk)).second) walk.disable_recursion_pending();
  }
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace omc::atc
