#include "driver/depfile.h"

#include "support/error.h"
#include "support/sort_unique.h"
#include "support/text.h"

namespace omc::driver {
namespace {

// The two tools share no escape for the characters in `unwritable`.
std::string escaped(const std::string& path, std::string_view unwritable) {
  std::string text;
  for (const char c : path) {
    if (static_cast<unsigned char>(c) < ' ' || unwritable.find(c) != std::string_view::npos) {
      fail("--depfile cannot list {}: Make would not read its {} as part of a name; rename it", quote(path),
           quote({&c, 1}));
    }
    if (c == ' ' || c == '#' || c == ':') text += '\\';
    if (c == '$') text += '$';
    text += c;
  }
  return text;
}

}  // namespace

std::string depfile_text(const Path& target, std::vector<Path> inputs) {
  // A pipe is gone by the next build, and Make stops at a file that it cannot find.
  std::error_code absent;
  std::erase_if(inputs, [&](const Path& input) { return std::filesystem::is_fifo(input, absent); });
  sort_unique(inputs);
  std::string text = escaped(target.native(), ";=|\\*?%") + ":";
  for (const Path& input : inputs) text += " \\\n  " + escaped(input.native(), ";=|\\*?");
  return text + "\n";
}

}  // namespace omc::driver
