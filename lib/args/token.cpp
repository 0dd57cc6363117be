#include "args/token.h"

#include <algorithm>
#include <charconv>

#include "support/error.h"
#include "support/text.h"

namespace omc::args {
namespace {

// What follows a tag.
enum class Suffix : uint8_t {
  Nothing,
  Selector,      // `*`, `K` or `K*`
  Index,         // `K` or `K*`
  StarredIndex,  // `K*`
  Value,
};

struct Form {
  std::string_view tag;
  AddrType type;
  Suffix suffix = Suffix::Nothing;
  int32_t index = -1;       // where the suffix gives none
  uint8_t hidden_kind = 0;  // a hidden input's payload
};

// The commonest come first. A tag ends where its digits or its star begin, so the order does not affect the reading.
constexpr Form kForms[] = {
    {"i_instance", AddrType::InputInstance, Suffix::Selector},
    {"o_instance", AddrType::OutputInstance, Suffix::Selector},
    {"i", AddrType::Input, Suffix::Selector},
    {"o", AddrType::Output, Suffix::Selector},
    {"ws", AddrType::Workspace, Suffix::Selector},
    {"t", AddrType::Tiling},
    {"", AddrType::Placeholder, Suffix::Nothing, kWidth64},
    {".32b", AddrType::Placeholder, Suffix::Nothing, kWidth32},
    {"#", AddrType::CustomValue, Suffix::Value, kWidth64},
    {"#.32b", AddrType::CustomValue, Suffix::Value, kWidth32},
    {"ffts_addr", AddrType::FftsAddr},
    {"event_addr", AddrType::EventAddr, Suffix::StarredIndex},
    {"i_desc", AddrType::InputDesc, Suffix::Index},
    {"o_desc", AddrType::OutputDesc, Suffix::Index},
    {"overflow_addr", AddrType::OverflowAddr},
    {"t_ffts.non_tail", AddrType::TilingFfts, Suffix::Nothing, 0},
    {"t_ffts.tail", AddrType::TilingFfts, Suffix::Nothing, 1},
    {"hi.hcom", AddrType::HiddenInput, Suffix::StarredIndex, -1, 0},
    {"hi.tilefwk", AddrType::HiddenInput, Suffix::StarredIndex, -1, 1},
    {"hi.hcclsk", AddrType::HiddenInput, Suffix::StarredIndex, -1, 2},
    {"tiling_context", AddrType::TilingContext},
    {"tiling_context.tiling_data", AddrType::TilingContext, Suffix::Nothing, 0},
    {"tiling_context.tiling_key", AddrType::TilingContext, Suffix::Nothing, 1},
    {"tiling_context.block_dim", AddrType::TilingContext, Suffix::Nothing, 2},
    {"*op_type", AddrType::OpType},
};

constexpr std::string_view kMemberTag = "skn";

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Takes leading digits. False if there are none, or if they exceed `most`.
bool take_number(std::string_view& text, uint64_t most, uint64_t& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(end - text.data());
  return error == std::errc() && number <= most;
}

uint64_t most_value(const Form& form) { return form.index == kWidth32 ? UINT32_MAX : UINT64_MAX; }

bool read_suffix(const Form& form, std::string_view text, ArgDesc& desc) {
  desc = {.addr_type = form.type, .ir_idx = form.index, .payload = {form.hidden_kind}};
  uint64_t number = 0;
  if (form.suffix == Suffix::Nothing) return text.empty();
  if (form.suffix == Suffix::Selector && text == "*") return true;
  if (form.suffix == Suffix::Value) {
    if (!take_number(text, most_value(form), number)) return false;
    desc.set_value(number);
    return text.empty();
  }
  if (!take_number(text, INT32_MAX, number)) return false;
  desc.ir_idx = static_cast<int32_t>(number);
  desc.folded = text.empty();
  return text == "*" || (text.empty() && form.suffix != Suffix::StarredIndex);
}

// Says what the form with the longest matching tag would accept, if the token looks like an attempt at it.
[[noreturn]] void refuse(std::string_view token, std::string_view body) {
  const Form* meant = nullptr;
  std::vector<std::string_view> tags;
  for (const Form& form : kForms) {
    if (form.tag.size() > 2) tags.push_back(form.tag);
    if (form.suffix == Suffix::Nothing || !body.starts_with(form.tag)) continue;
    const char next = body.size() > form.tag.size() ? body[form.tag.size()] : '*';
    const bool longer_word = form.suffix != Suffix::Value && (next == '_' || (next >= 'a' && next <= 'z'));
    if (!longer_word && (!meant || form.tag.size() > meant->tag.size())) meant = &form;
  }
  if (!meant) {
    const std::string hint = did_you_mean(body.substr(0, body.find_first_of("0123456789*")), tags);
    fail("unknown args token {}{}", quote(token),
         hint.empty() ? "; expected one such as {i0*}, {o0*}, {ws0*}, {t} or {#42}" : hint);
  }
  if (meant->suffix == Suffix::Value) {
    fail("bad args token {}: expected a decimal value from 0 to {} after '{}'", quote(token), most_value(*meant),
         meant->tag);
  }
  const std::string starred = fmt::format("{{{}K*}}", meant->tag);
  fail("bad args token {}: expected {}{}{}, where K is a decimal index up to {}", quote(token),
       meant->suffix == Suffix::Selector ? fmt::format("{{{}*}}, ", meant->tag) : "",
       meant->suffix == Suffix::StarredIndex ? "" : fmt::format("{{{}K}} or ", meant->tag), starred, INT32_MAX);
}

bool spells(const Form& form, const ArgDesc& desc) {
  if (form.type != desc.addr_type) return false;
  if (form.type == AddrType::HiddenInput) return form.hidden_kind == desc.value();
  return (form.suffix != Suffix::Nothing && form.suffix != Suffix::Value) || form.index == desc.ir_idx;
}

}  // namespace

Token take_token(std::string_view& format) {
  if (!format.starts_with('{')) {
    fail("expected '{{' in args, found {}; tokens have nothing between them", quote(format.substr(0, 16)));
  }
  const auto close = std::find(format.begin(), format.end(), '}');
  if (close == format.end()) fail("args token {} has no closing '}}'", quote(format));
  Token token{.text = format.substr(0, close - format.begin() + 1)};
  format.remove_prefix(token.text.size());

  std::string_view body = token.text.substr(1, token.text.size() - 2);
  if (body.starts_with(kMemberTag)) {
    body.remove_prefix(kMemberTag.size());
    uint64_t op_id = 0;
    if (!take_number(body, kNoMember - 1, op_id)) {
      fail("bad args token {}: expected a member's op id after 'skn'", quote(token.text));
    }
    if (body.starts_with(kMemberTag)) fail("bad args token {}: SuperKernels do not nest", quote(token.text));
    token.op_id = static_cast<int32_t>(op_id);
  }

  size_t tag_size = body.size() - body.ends_with('*');
  while (tag_size > 0 && is_digit(body[tag_size - 1])) --tag_size;
  for (const Form& form : kForms) {
    if (form.tag == body.substr(0, tag_size) && read_suffix(form, body.substr(tag_size), token.desc)) return token;
  }
  refuse(token.text, body);
}

std::string to_string(const ArgDesc& desc) {
  std::string text;
  append_token(text, desc);
  return text;
}

void append_token(std::string& text, const ArgDesc& desc) {
  const auto [op_id, inner] = from_member(desc);
  for (const Form& form : kForms) {
    if (!spells(form, inner)) continue;
    text += '{';
    if (op_id != kNoMember) text.append(kMemberTag).append(std::to_string(op_id));
    text += form.tag;
    if (form.suffix == Suffix::Value) {
      text += std::to_string(inner.value());
    } else if (form.suffix != Suffix::Nothing) {
      if (inner.ir_idx >= 0) text += std::to_string(inner.ir_idx);
      if (inner.ir_idx < 0 || !inner.folded || form.suffix == Suffix::StarredIndex) text += '*';
    }
    text += '}';
    return;
  }
  fail("no args token has address type {} and index {}", static_cast<int32_t>(inner.addr_type), inner.ir_idx);
}

IndexRange named_range(const Token& token, size_t count) {
  const AddrType type = token.desc.addr_type;
  const auto owned = [&] {
    return count_of(count, is_output(type) ? "output" : is_instance(type) ? "connected input" : "input");
  };
  if (token.desc.ir_idx < 0) {
    if (token.op_id != kNoMember && count != 1) {
      fail("args token {} must name exactly one argument, but the member has {}; write a token for each",
           quote(token.text), owned());
    }
    return {0, count};
  }
  const auto index = static_cast<size_t>(token.desc.ir_idx);
  if (index >= count) {
    fail("args token {} is out of range: the operator has {}, numbered from 0", quote(token.text), owned());
  }
  return {index, index + 1};
}

}  // namespace omc::args
