#include "superkernel/options.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "superkernel/cache_coherence.h"
#include "support/text.h"

namespace omc::superkernel {
namespace {

// The values that a key takes on one path.
struct Values {
  enum Kind : uint8_t { Ignored, Number, Alignment, Word, List } kind = Ignored;
  uint64_t least = 0;
  uint64_t most = 0;
  std::string_view words;  // joined by '|'
};

constexpr Values kIgnored;
constexpr Values kSwitch{Values::Number, 0, 1};
constexpr Values kCount{Values::Number, 0, INT32_MAX};
constexpr Values kList{Values::List};

struct Key {
  std::string_view name;
  Values ge;
  Values aclgraph;
};

constexpr Key kKeys[] = {
    {"compile-options", kList, kIgnored},
    {"dcci-after-kernel-end", kList, kList},
    {"dcci-before-kernel-start", kList, kList},
    {"dcci-disable-on-kernel", kList, kList},
    {"debug-aic-num", kCount, kIgnored},
    {"debug-aiv-num", kCount, kIgnored},
    {"debug-dcci-all", kSwitch, kIgnored},
    {"debug-sync-all", kSwitch, kSwitch},
    {"early-start", {Values::Number, 0, 2}, kSwitch},
    {"feed-sync-all", kSwitch, kIgnored},
    {"func-align", {Values::Alignment}, kIgnored},
    {"preload-code", {.kind = Values::Word, .words = "max|per-func|none"}, {Values::Number, 0, 2}},
    {"profiling", kSwitch, kIgnored},
    {"split-mode", {Values::Number, 1, 64}, {Values::Number, 1, 4}},
    {"stream-fusion", kSwitch, kSwitch},
    {"strict-scope-check", {.kind = Values::Word, .words = "bypass|abort"}, kIgnored},
};

std::string_view unquoted(std::string_view text) {
  text = trim(text);
  return text.size() >= 2 && text.front() == '"' && text.back() == '"' ? trim(text.substr(1, text.size() - 2)) : text;
}

// The value in its plainest spelling, if it is one of `values`.
std::optional<std::string> read_value(const Values& values, std::string_view text) {
  if (values.kind == Values::List) {
    std::vector<std::string> items;
    for (const std::string_view item : split(text, ',')) {
      if (!trim(item).empty()) items.emplace_back(trim(item));
    }
    return items.empty() ? std::nullopt : std::optional(join(items, ","));
  }
  if (values.kind == Values::Word) {
    const auto words = split(values.words, '|');
    return std::count(words.begin(), words.end(), text) ? std::optional<std::string>(text) : std::nullopt;
  }
  const std::optional<uint64_t> number = parse_unsigned(text);
  if (!number) return std::nullopt;
  const bool fits = values.kind == Values::Alignment ? *number != 1 && std::popcount(*number) <= 1
                                                     : *number >= values.least && *number <= values.most;
  return fits ? std::optional(std::to_string(*number)) : std::nullopt;
}

std::string expectation(const Values& values) {
  switch (values.kind) {
    case Values::List: return "a list joined by commas";
    case Values::Word: return fmt::format("one of {}", values.words);
    case Values::Alignment: return "0 or a power of two from 2";
    default: return values.most == 1 ? "0 or 1" : fmt::format("an integer from {} to {}", values.least, values.most);
  }
}

std::string suggest_key(std::string_view typed) {
  std::vector<std::string_view> names;
  for (const Key& key : kKeys) names.push_back(key.name);
  return did_you_mean(typed, names);
}

using Items = std::map<std::string, std::string>;

// The valid items that the path reads.
Items read_items(std::string_view text, BuildPath path, std::string_view place, Diagnostics& diagnostics) {
  const bool ge = path == BuildPath::Ge;
  Items items;
  std::set<std::string> seen;
  for (const std::string_view padded : split(unquoted(text), ':')) {
    const std::string_view item = trim(padded);
    if (item.empty()) continue;
    const size_t equals = item.find('=');
    if (equals == std::string_view::npos) {
      diagnostics.warn("{}: option {} is skipped: expected key=value", place, quote(item));
      continue;
    }
    std::string name(unquoted(item.substr(0, equals)));
    if (!ge) std::replace(name.begin(), name.end(), '_', '-');
    const std::string_view value = unquoted(item.substr(equals + 1));
    const Key* key = std::find_if(std::begin(kKeys), std::end(kKeys), [&](const Key& k) { return k.name == name; });
    const bool known = key != std::end(kKeys);
    const Values& values = !known ? kIgnored : ge ? key->ge : key->aclgraph;

    if (!seen.insert(name).second) {
      diagnostics.error("{}: option {} is given more than once; keep one", place, quote(name));
    } else if (!known && ge) {
      diagnostics.error("{}: unknown option {}{}", place, quote(name), suggest_key(name));
    } else if (value.empty()) {
      diagnostics.error("{}: option {} has an empty value; give one or remove the option", place, quote(name));
    } else if (values.kind == Values::Ignored) {
      diagnostics.warn("{}: the aclgraph path ignores option {}{}", place, quote(name), known ? "" : suggest_key(name));
    } else if (const auto plain = read_value(values, value)) {
      items[name] = *plain;
    } else {
      diagnostics.error("{}: option {} on the {} path: expected {}, found {}", place, quote(name),
                        ge ? "ge" : "aclgraph", expectation(values), quote(value));
    }
  }
  return items;
}

void add_dcci_items(const std::string& key, std::string_view value, Options& options, std::string_view place,
                    Diagnostics& diagnostics) {
  const bool disables = key == "dcci-disable-on-kernel";
  for (const std::string_view part : split(value, ',')) {
    const std::string& item = (disables ? options.dcci_disabled : options.dcci_whole_cache).emplace_back(part);
    if (disables || options.path == BuildPath::Ge) continue;  // omc matches nothing against these
    if (const std::string fault = pattern_fault(item); !fault.empty()) {
      diagnostics.error("{}: option {} on the aclgraph path: {} is no regular expression that omc can read: {}", place,
                        quote(key), quote(item), printable(fault));
    }
  }
}

void check_core_ratio(Options& options, std::string_view place, Diagnostics& diagnostics) {
  const uint64_t cube = options.debug_cube_cores;
  const uint64_t vector = options.debug_vector_cores;
  if (cube == 0 || vector == 0 || vector == cube || vector == 2 * cube) return;
  diagnostics.error(
      "{}: options 'debug-aic-num' and 'debug-aiv-num' are {} and {}, but their ratio must be 1:0, 0:1, 1:1 or 1:2",
      place, cube, vector);
  options.debug_cube_cores = options.debug_vector_cores = 0;
}

}  // namespace

Options parse_options(std::string_view text, BuildPath path, std::string_view place, Diagnostics& diagnostics) {
  const bool ge = path == BuildPath::Ge;
  Options options{.path = path, .early_start = ge ? EarlyStart::On : EarlyStart::Off, .stream_fusion = !ge};
  for (const auto& [key, value] : read_items(text, path, place, diagnostics)) {
    if (key == "early-start") {
      options.early_start = value == "0" ? EarlyStart::Off : value == "1" ? EarlyStart::On : EarlyStart::WrapperOnly;
    }
    if (key == "stream-fusion") options.stream_fusion = value == "1";
    if (key == "debug-sync-all") options.debug_sync_all = value == "1";
    if (key == "feed-sync-all") options.feed_sync_all = value == "1";
    if (key == "debug-aic-num") options.debug_cube_cores = std::stoi(value);
    if (key == "debug-aiv-num") options.debug_vector_cores = std::stoi(value);
    if (key.starts_with("dcci-")) add_dcci_items(key, value, options, place, diagnostics);
    if (key == "profiling" && value == "1") {
      diagnostics.error(
          "{}: option 'profiling' makes the kernel read two argument slots that the loader does not fill; remove it",
          place);
    }
    if (key == "strict-scope-check") options.scope_check = value == "abort" ? ScopeCheck::Abort : ScopeCheck::Bypass;
    options.canonical += fmt::format("{}{}={}", options.canonical.empty() ? "" : ":", key, value);
  }
  check_core_ratio(options, place, diagnostics);
  return options;
}

}  // namespace omc::superkernel
