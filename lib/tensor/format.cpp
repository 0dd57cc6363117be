#include "tensor/format.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include "support/error.h"
#include "support/text.h"

namespace omc {
namespace {

// In order of their numbers.
const std::vector<std::string_view>& formats() {
  static const std::vector<std::string_view> names = split(
      "NCHW NHWC ND NC1HWC0 FRACTAL_Z NC1C0HWPAD NHWC1C0 FSR_NCHW FRACTAL_DECONV C1HWNC0 FRACTAL_DECONV_TRANSPOSE "
      "FRACTAL_DECONV_SP_STRIDE_TRANS NC1HWC0_C04 FRACTAL_Z_C04 CHWN FRACTAL_DECONV_SP_STRIDE8_TRANS HWCN "
      "NC1KHKWHWC0 BN_WEIGHT FILTER_HWCK HASHTABLE_LOOKUP_LOOKUPS HASHTABLE_LOOKUP_KEYS HASHTABLE_LOOKUP_VALUE "
      "HASHTABLE_LOOKUP_OUTPUT HASHTABLE_LOOKUP_HITS C1HWNCoC0 MD NDHWC FRACTAL_ZZ FRACTAL_NZ NCDHW DHWCN NDC1HWC0 "
      "FRACTAL_Z_3D CN NC DHWNC FRACTAL_Z_3D_TRANSPOSE FRACTAL_ZN_LSTM FRACTAL_Z_G FORMAT_RESERVED ALL NULL "
      "ND_RNN_BIAS FRACTAL_ZN_RNN NYUV NYUV_A NCL FRACTAL_Z_WINO C1HWC0 FRACTAL_NZ_C0_16 FRACTAL_NZ_C0_32 "
      "FRACTAL_NZ_C0_2 FRACTAL_NZ_C0_4 FRACTAL_NZ_C0_8",
      ' ');
  return names;
}

// The names that GE does not know, such as "FRACTAL_Z:64" in a file or a user's slip. Their numbers follow GE's.
struct OtherFormats {
  std::mutex lock;
  std::map<std::string, uint32_t, std::less<>> positions;
  std::vector<const std::string*> names;
};

OtherFormats& other_formats() {
  static OtherFormats others;
  return others;
}

}  // namespace

uint32_t TensorFormat::index_of(std::string_view name) {
  if (const std::optional<int32_t> number = format_number(name)) return *number;
  OtherFormats& others = other_formats();
  const std::scoped_lock held(others.lock);
  const auto [entry, is_new] = others.positions.try_emplace(std::string(name), others.names.size());
  if (is_new) others.names.push_back(&entry->first);
  return formats().size() + entry->second;
}

const std::string& TensorFormat::get() const {
  static const std::vector<std::string> known(formats().begin(), formats().end());
  if (index_ < known.size()) return known[index_];
  OtherFormats& others = other_formats();
  const std::scoped_lock held(others.lock);
  return *others.names[index_ - known.size()];
}

std::optional<int32_t> format_number(std::string_view format) {
  const auto found = std::find(formats().begin(), formats().end(), format);
  if (found == formats().end()) return std::nullopt;
  return static_cast<int32_t>(found - formats().begin());
}

void check_format(std::string_view format) {
  if (!format_number(format)) fail("unknown format {}{}", quote(format), did_you_mean(format, formats()));
}

}  // namespace omc
