// The toolchain counts, in preprocessed text, the matches of
//   name \s* ( < [^;{]* > )? \s* \( \s* \) \s* ;
// and wants more than two. Its headers supply one, so two in raw source come to the same. Raw source is not
// preprocessed here: both arms of an #if count, a call in a macro counts once, and included files are not read.

#include "superkernel/source_scan.h"

#include <algorithm>

#include "superkernel/code_text.h"
#include "support/encoding.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::superkernel {
namespace {

struct Function {
  std::string_view name;
  size_t force_position;  // among its template arguments
};

constexpr Function kSet{"SetNextTaskStart", 2};
constexpr Function kWait{"WaitPreTaskEnd", 0};
constexpr uint32_t kPreprocessedThreshold = 3;
constexpr uint32_t kRawThreshold = 2;
constexpr std::string_view kBlanks = " \t\n\v\f\r";
constexpr size_t kNowhere = std::string_view::npos;

std::string_view trim_end(std::string_view text) { return text.substr(0, text.find_last_not_of(kBlanks) + 1); }

size_t skip_blanks(std::string_view text, size_t at) {
  return std::min(text.find_first_not_of(kBlanks, at), text.size());
}

// Where the callee ends, if the statement ends in `()`; otherwise 0.
size_t callee_end(std::string_view statement) {
  for (const char bracket : {')', '('}) {
    statement = trim_end(statement);
    if (!statement.ends_with(bracket)) return 0;
    statement.remove_suffix(1);
  }
  return trim_end(statement).size();
}

struct Matches {
  uint32_t count = 0;
  bool has_call = false;  // one of them is no declaration
};

// A match ends at the first ';' after its name, so each statement holds at most one and is read once.
Matches find_matches(std::string_view text, std::string_view name) {
  Matches matches;
  for (size_t from = text.find(name); from != kNowhere;) {
    const size_t end = text.find_first_of(";{", from);
    if (end == kNowhere) break;
    const std::string_view callee = text.substr(0, text[end] == ';' ? callee_end(text.substr(0, end)) : 0);
    for (size_t at = callee.find(name, from); at != kNowhere; at = callee.find(name, at + 1)) {
      const size_t next = skip_blanks(callee, at + name.size());
      if (next < callee.size() && (callee[next] != '<' || callee.back() != '>')) continue;
      ++matches.count;
      matches.has_call |= !trim_end(callee.substr(0, at)).ends_with("void");
      break;
    }
    from = text.find(name, end);
  }
  return matches;
}

// Reads the template arguments that open at `at`, and moves past them. A FORCE that is not plainly false may be true.
bool may_force(std::string_view code, size_t& at, size_t force_position) {
  size_t position = 0;
  size_t argument = ++at;
  for (size_t angles = 0, brackets = 0; at < code.size() && code[at] != ';'; ++at) {
    const char c = code[at];
    if (c == '(' || c == '[' || c == '{') ++brackets;
    if ((c == ')' || c == ']' || c == '}') && brackets > 0) --brackets;
    if (brackets > 0) continue;
    if (c == '<') {
      ++angles;
    } else if (c == '>' && angles > 0) {
      --angles;
    } else if (angles == 0 && (c == ',' || c == '>')) {
      const std::string_view value = trim(code.substr(argument, at - argument));
      if (position++ == force_position) return !value.empty() && value != "false" && value != "0";
      if (c == '>') return false;
      argument = at + 1;
    }
  }
  return true;
}

bool has_forced_call(std::string_view code, const Function& function) {
  for (size_t at = code.find(function.name); at != kNowhere; at = code.find(function.name, at)) {
    at = skip_blanks(code, at + function.name.size());
    if (at < code.size() && code[at] == '<' && may_force(code, at, function.force_position)) return true;
  }
  return false;
}

}  // namespace

SourceScan scan_source(std::string_view text, bool preprocessed) {
  if (text.find('\0') != kNowhere) fail("expected C++ source, found a zero byte; if it is UTF-16, save it as UTF-8");
  const auto [code, defect] = strip_to_code(text);
  if (!preprocessed && !defect.empty()) throw Error(defect);
  const auto scan = [&, &code = code](const Function& function) {
    const Matches in_code = find_matches(code, function.name);
    Calls calls{.count = preprocessed ? find_matches(text, function.name).count : in_code.count};
    calls.detected = calls.count >= (preprocessed ? kPreprocessedThreshold : kRawThreshold);
    calls.forced = has_forced_call(code, function);
    calls.missed = !calls.detected && in_code.has_call;
    return calls;
  };
  return {scan(kSet), scan(kWait)};
}

SourceScan scan_file(const Path& path) {
  const std::string text = read_file(path, limits::kTextFileBytes);
  // Comments may be in any encoding that has ASCII in it, as they may for the compiler.
  if (is_wide_text(text)) require_utf8(text, printable(path.native()));
  return within(printable(path.string()),
                [&] { return scan_source(text, path.extension() == ".i" || path.extension() == ".ii"); });
}

void warn_of_missed_calls(const SourceScan& scan, std::string_view place, Diagnostics& diagnostics) {
  for (const auto& [calls, name] : {std::pair(scan.set, kSet.name), std::pair(scan.wait, kWait.name)}) {
    if (!calls.missed) continue;
    diagnostics.warn(
        "{}: a single call of {} is missed: the kernel compiler's threshold is more than 2 matches, of which its "
        "headers "
        "supply one, so {}; add a second call site, even one that never runs",
        place, name, calls.forced ? "the call acts only because of FORCE=true" : "the call does nothing");
  }
}

}  // namespace omc::superkernel
