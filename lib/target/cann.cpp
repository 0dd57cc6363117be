#include "target/cann.h"

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "support/error.h"
#include "support/text.h"

namespace omc {
namespace {

constexpr std::array<std::string_view, 4> kNames{"8.5", "9.0", "9.1", "9.2"};

using Numbers = std::pair<uint64_t, uint64_t>;  // major and minor

std::optional<Numbers> numbers_of(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '.');
  const std::optional<uint64_t> major = parts.size() < 2 ? std::nullopt : parse_unsigned(parts[0]);
  if (!major) return std::nullopt;
  // Versions up to 8.3 were also spelled as 8.0.RC3 and 8.RC1, so a minor that is no number counts as 0.
  return Numbers(*major, parse_unsigned(parts[1]).value_or(0));
}

}  // namespace

std::string_view name_of(Cann version) { return kNames.at(static_cast<size_t>(version)); }

Cann cann_named(std::string_view text) {
  for (size_t at = 0; at < kNames.size(); ++at) {
    if (text == kNames[at]) return static_cast<Cann>(at);
    if (!text.starts_with(kNames[at]) || text[kNames[at].size()] != '.') continue;
    if (parse_unsigned(text.substr(kNames[at].size() + 1))) return static_cast<Cann>(at);
    fail("{} is no release, and a pre-release may lack forms that {} has; give {}, whose forms load most widely",
         quote(text), kNames[at], kNames.front());
  }
  const std::optional<Numbers> numbers = numbers_of(text);
  if (numbers && *numbers < *numbers_of(kNames.front())) {
    fail(
        "no loader older than CANN {0} was tried, so omc does not know what {1} loads; give {0}, whose forms are "
        "the most likely to load",
        kNames.front(), quote(text));
  }
  if (numbers && *numbers > *numbers_of(kNames.back())) {
    fail("{} is newer than the loaders that omc knows; give {}", quote(text), kNames.back());
  }
  fail("expected 8.5, 9.0, 9.1 or 9.2, or one in full such as 8.5.0; found {}", quote(text));
}

}  // namespace omc
