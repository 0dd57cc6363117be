// Builds a Document from the events of RapidJSON's parser, which decodes each string where it stands in the text.

// The parser inlines its loop over a string's bytes only under NDEBUG, and is slower without that.
#define RAPIDJSON_FORCEINLINE __attribute__((always_inline))
#include <rapidjson/reader.h>
#include <utf8.h>

#include <algorithm>
#include <bit>
#include <bitset>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "support/encoding.h"
#include "support/error.h"
#include "support/json.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::json {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kTextAfterEnd = "more text follows the end of the value";
constexpr std::string_view kHugeNumber = "a number is too large";

std::string_view cause_of(rapidjson::ParseErrorCode code) {
  switch (code) {
    case rapidjson::kParseErrorDocumentEmpty: return "it is empty";
    case rapidjson::kParseErrorDocumentRootNotSingular: return kTextAfterEnd;
    case rapidjson::kParseErrorObjectMissName: return "expected a key in double quotes";
    case rapidjson::kParseErrorObjectMissColon: return "expected ':' after the key";
    case rapidjson::kParseErrorObjectMissCommaOrCurlyBracket: return "expected ',' or '}'";
    case rapidjson::kParseErrorArrayMissCommaOrSquareBracket: return "expected ',' or ']'";
    case rapidjson::kParseErrorStringUnicodeEscapeInvalidHex: return "expected four hex digits after \\u";
    case rapidjson::kParseErrorStringUnicodeSurrogateInvalid: return "a \\u escape is only half of a surrogate pair";
    case rapidjson::kParseErrorStringEscapeInvalid:
      return "a string holds a line break, a control character or an unknown escape; write a backslash as \\\\";
    case rapidjson::kParseErrorStringMissQuotationMark: return "a string has no closing quote";
    case rapidjson::kParseErrorNumberTooBig: return kHugeNumber;
    case rapidjson::kParseErrorNumberMissFraction:
    case rapidjson::kParseErrorNumberMissExponent: return "expected a digit";
    default: return "expected a value";
  }
}

// What people often type between the values, and JSON does not allow. Empty if the text has none of it at `at`.
std::string_view habit_at(std::string_view text, size_t at) {
  const std::string_view rest = text.substr(at);
  if (rest.starts_with("//") || rest.starts_with("/*") || rest.starts_with('#')) return "JSON has no comments";
  if (rest.starts_with('\'')) return "a string needs double quotes";
  if (rest.starts_with("```")) return "remove the Markdown fence";
  if (rest.starts_with("NaN") || rest.starts_with("Infinity")) return "JSON has no such number";
  if (rest.starts_with('}') || rest.starts_with(']')) {
    return trim(text.substr(0, at)).ends_with(',') ? "remove the comma before this bracket" : "";
  }
  const bool is_ascii = rest.empty() || static_cast<unsigned char>(rest.front()) < 0x80;
  return is_ascii ? "" : "outside a string only ASCII is allowed, so no full-width punctuation and no curly quotes";
}

}  // namespace

// The parser names the functions that receive its events.
class Document::Builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Document::Builder> {
 public:
  explicit Builder(Document& document)
      : document_(document), text_(document.text_), entries_(document.entries_), stream_(document.text_.data()) {}

  void parse() {
    if (is_wide_text(text_)) omc::require_utf8(text_, printable(document_.name_));
    if (text_.starts_with(kByteOrderMark)) stream_.src_ += kByteOrderMark.size();
    // The parser's own conversion of numbers does not always round correctly.
    constexpr unsigned kFlags = rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag;
    const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream_, *this);
    if (result.IsError()) {
      const bool is_cut = result.Offset() == text_.size() && !entries_.empty();
      const bool is_nul = result.Offset() < text_.size() && text_[result.Offset()] == '\0';
      if (is_cut || is_nul) refuse(result.Offset(), is_cut ? "it ends too early" : "a NUL character");
      const std::string_view habit = habit_at(text_, result.Offset());
      refuse(result.Offset(), fmt::format("{}{}{}", cause_of(result.Code()), habit.empty() ? "" : "; ", habit));
    }
    // The parser takes a NUL character for the end.
    if (stream_.Tell() < text_.size()) refuse(stream_.Tell(), kTextAfterEnd);
  }

  bool Null() { return add(Kind::Null, 0, stream_.Tell() - 1); }
  bool Bool(bool value) { return add(Kind::Bool, value ? 1 : 0, stream_.Tell() - 1); }

  bool RawNumber(const char* start, uint32_t size, bool /*copy*/) {
    const std::string_view text(start, size);
    const size_t last = offset_of(start) + size - 1;
    if (const std::optional<uint64_t> whole = parse_unsigned(text)) return add(Kind::Unsigned, *whole, last);
    if (const std::optional<int64_t> whole = parse_signed(text)) {
      return add(*whole < 0 ? Kind::Negative : Kind::Unsigned, static_cast<uint64_t>(*whole), last);
    }
    // Unlike parse_double, strtod rounds a tiny number to zero.
    const std::optional<double> exact = parse_double(text);
    const double number = exact ? *exact : std::strtod(std::string(text).c_str(), nullptr);
    if (std::isinf(number)) refuse(last, kHugeNumber);
    return add(Kind::Float, std::bit_cast<uint64_t>(number), last);
  }

  bool String(const char* start, uint32_t size, bool /*copy*/) {
    require_utf8({start, size});
    return add(Kind::String, uint64_t{offset_of(start)} << 32 | size, offset_of(start) + size);
  }

  bool Key(const char* start, uint32_t size, bool /*copy*/) {
    require_utf8({start, size});
    key_start_ = offset_of(start);
    key_size_ = size;
    if (size > limits::kNameBytes) stop(key_start_, fmt::format("a key is longer than {} bytes", limits::kNameBytes));
    return true;
  }

  bool StartArray() { return open(Kind::Array); }
  bool StartObject() { return open(Kind::Object); }

  bool EndArray(uint32_t count) {
    entries_[open_.back()].next = static_cast<uint32_t>(entries_.size());
    entries_[open_.back()].payload = count;
    open_.pop_back();
    return true;
  }

  bool EndObject(uint32_t count) {
    const Value object(&document_, open_.back());
    EndArray(count);
    refuse_duplicates(object);
    return true;
  }

 private:
  uint32_t offset_of(const char* byte) const { return static_cast<uint32_t>(byte - text_.data()); }

  [[noreturn]] void stop(size_t position, std::string_view message) const {
    fail("{}: {}", document_.place(position), message);
  }

  [[noreturn]] void refuse(size_t position, std::string_view cause) const {
    stop(position, fmt::format("not valid JSON in UTF-8: {}", cause));
  }

  void require_utf8(std::string_view text) const {
    if (std::all_of(text.begin(), text.end(), [](unsigned char byte) { return byte < 0x80; })) return;
    const size_t at = utf8::find_invalid(text);
    if (at != std::string_view::npos) stop(offset_of(text.data()) + at, bad_byte_fault(text[at]));
  }

  bool add(Kind kind, uint64_t payload, size_t position) {
    entries_.push_back({kind, std::exchange(key_size_, 0), key_start_, static_cast<uint32_t>(position),
                        static_cast<uint32_t>(entries_.size() + 1), payload});
    return true;
  }

  bool open(Kind kind) {
    const size_t position = stream_.Tell() - 1;
    if (open_.size() == limits::kNesting)
      stop(position, fmt::format("values nest more than {} deep", limits::kNesting));
    open_.push_back(static_cast<uint32_t>(entries_.size()));
    return add(kind, 0, position);
  }

  // A quick look at the size and the two ends of each key clears most objects.
  static bool may_have_duplicates(Value object) {
    std::bitset<256> seen;
    for (const Value member : object.members()) {
      const std::string_view key = member.key();
      const uint8_t mark = key.empty() ? 0 : 29 * key.size() + 7 * key.front() + key.back();
      if (seen[mark]) return true;
      seen[mark] = true;
    }
    return false;
  }

  void refuse_duplicates(Value object) {
    if (!may_have_duplicates(object)) return;
    keys_.clear();
    for (const Value member : object.members()) keys_.emplace_back(member.key(), member.index_);
    std::sort(keys_.begin(), keys_.end(), [](const auto& a, const auto& b) {
      return a.first.size() != b.first.size() ? a.first.size() < b.first.size() : a < b;
    });
    for (size_t at = 1; at < keys_.size(); ++at) {
      if (keys_[at].first == keys_[at - 1].first) Value(&document_, keys_[at].second).fail("duplicate key; keep one");
    }
  }

  Document& document_;
  std::string_view text_;
  std::vector<Entry>& entries_;
  rapidjson::InsituStringStream stream_;
  std::vector<uint32_t> open_;
  std::vector<std::pair<std::string_view, uint32_t>> keys_;
  uint32_t key_start_ = 0;
  uint32_t key_size_ = 0;
};

Document::Document(std::string text, std::string name)
    : text_(std::move(text)), name_(std::move(name)), line_starts_{0} {
  for (size_t end = text_.find('\n'); end != std::string::npos; end = text_.find('\n', end + 1)) {
    line_starts_.push_back(static_cast<uint32_t>(end + 1));
  }
  // A description without spaces has a value for every ten bytes or so.
  entries_.reserve(text_.size() / 8);
  Builder(*this).parse();
}

}  // namespace omc::json
