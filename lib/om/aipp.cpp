#include "om/aipp.h"

#include <algorithm>
#include <array>
#include <span>

#include "om/wire.h"

namespace omc::om {
namespace {

constexpr std::string_view kSettings = "aipp";
constexpr std::string_view kRole = "_data_related_aipp_mode";

// Both are numbered from 1.
constexpr auto kModes = std::to_array<std::string_view>({"static", "dynamic"});
constexpr auto kImageFormats = std::to_array<std::string_view>(
    {"YUV420SP_U8", "XRGB8888_U8", "RGB888_U8",  "YUV400_U8", "NC1HWC0DI_FP16", "NC1HWC0DI_S8", "ARGB8888_U8",
     "YUYV_U8",     "YUV422SP_U8", "AYUV444_U8", "RAW10",     "RAW12",          "RAW16",        "RAW24",
     "RGB16",       "RGB20",       "RGB24",      "RGB8_IR",   "RGB16_IR",       "RGB24_IR"});

void spell_out(AttrValue& value, std::span<const std::string_view> words) {
  const auto* number = std::get_if<int64_t>(&value);
  if (number != nullptr && *number >= 1 && *number <= std::ssize(words)) value = std::string(words[*number - 1]);
}

bool is_scalar(const AttrValue& value) {
  return std::holds_alternative<int64_t>(value) || std::holds_alternative<float>(value) ||
         std::holds_alternative<bool>(value) || std::holds_alternative<std::string>(value);
}

}  // namespace

bool has_aipp(const Op& input) {
  return find_attr<OpaqueAttr>(input.attrs, kSettings) != nullptr ||
         find_attr<std::string>(input.attrs, kRole) != nullptr;
}

Attrs aipp_settings(const Op& input) {
  const auto* encoded = find_attr<OpaqueAttr>(input.attrs, kSettings);
  if (encoded == nullptr) {
    // The input that carries the parameters of dynamic AIPP has only a role.
    const auto* role = find_attr<std::string>(input.attrs, kRole);
    return role != nullptr ? Attrs{{"aipp_mode", *role}} : Attrs();
  }
  Attrs settings = decode_attrs(parsed<pb::AttrDef>(encoded->encoded, "attribute aipp").func().attr());
  std::erase_if(settings, [](const Attr& setting) { return !is_scalar(setting.value); });
  for (Attr& setting : settings) {
    if (setting.name == "aipp_mode") spell_out(setting.value, kModes);
    if (setting.name == "input_format") spell_out(setting.value, kImageFormats);
  }
  std::ranges::stable_sort(settings, {}, &Attr::name);
  return settings;
}

}  // namespace omc::om
