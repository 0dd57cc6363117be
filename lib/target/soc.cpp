#include "target/soc.h"

#include <algorithm>
#include <array>
#include <vector>

#include "support/bytes.h"
#include "support/error.h"
#include "support/text.h"

namespace omc {
namespace {

// Where the runtime and its documentation disagree on a limit, the table has the lower one.
constexpr Family k310{65500, 992, 1023};
constexpr Family k310B{2010, 480, 65536};
constexpr Family k310P{2042, 992, 1023};
constexpr Family k910A{2042, 2016, 65535};
constexpr Family k910B{.queue_entries = 2013, .streams = 1984, .events = 65536, .ffts_plus = true};
constexpr Family k950{
    .queue_entries = 2014, .streams = 1984, .events = 65536, .padding = 0, .runtime_splits = true, .loose_sync = true};
constexpr Family kKirin{.queue_entries = 1018, .streams = 56, .events = 512, .mobile = true};

constexpr uint64_t kGiB = uint64_t{1} << 30;

// Bandwidths are estimates from the platform files' DDR rate. Not published, and so assumed: the memory of the 310
// and 310B4, the bandwidth and memory of the 910B, and the Kirin clocks, bandwidths and memory (the file format's
// 4 GiB).
constexpr std::array kSocs{
    Soc{"Ascend310", k310, 2, 0, 680, 91, 8 * kGiB},
    Soc{"Ascend310B1", k310B, 1, 1, 1224, 21, 32 * kGiB},
    Soc{"Ascend310B4", k310B, 1, 1, 500, 4, 32 * kGiB},
    Soc{"Ascend310P3", k310P, 8, 7, 1060, 144, 224 * kGiB / 10},
    Soc{"Ascend710", k310P, 8, 7, 1060, 144, 224 * kGiB / 10},  // taken to be the 310P3, under its earlier name
    Soc{"Ascend910A", k910A, 32, 0, 1000, 1024, 32 * kGiB},
    Soc{"Ascend910B1", k910B, 24, 48, 1850, 1421, 64 * kGiB},
    Soc{"Ascend910B2", k910B, 24, 48, 1800, 1382, 64 * kGiB},
    Soc{"Ascend910B3", k910B, 20, 40, 1800, 1152, 64 * kGiB},
    Soc{"Ascend910B4", k910B, 20, 40, 1500, 960, 32 * kGiB},
    Soc{"Ascend910B", k910A, 30, 0, 900, 864, 32 * kGiB},  // a first-generation part, despite its name
    Soc{"Ascend910_9362", k910B, 20, 40, 1500, 960, 64 * kGiB},
    Soc{"Ascend910_9372", k910B, 20, 40, 1800, 1152, 64 * kGiB},
    Soc{"Ascend910_9381", k910B, 24, 48, 1800, 1382, 64 * kGiB},
    Soc{"Ascend910_9382", k910B, 24, 48, 1800, 1382, 64 * kGiB},
    Soc{"Ascend910_9391", k910B, 24, 48, 1850, 1421, 64 * kGiB},
    Soc{"Ascend910_9392", k910B, 24, 48, 1850, 1421, 64 * kGiB},
    Soc{"Ascend950PR_9579", k950, 28, 56, 1650, 1432, 128 * kGiB},
    Soc{"Ascend950PR_9589", k950, 32, 64, 1650, 1637, 128 * kGiB},
    Soc{"Ascend950PR_9599", k950, 36, 72, 1800, 2009, 128 * kGiB},
    Soc{"Ascend950DT_9581", k950, 32, 64, 1650, 4224, 144 * kGiB},
    Soc{"KirinX90", kKirin, 1, 1, 1000, 20, 4 * kGiB},
    Soc{"Kirin9030", kKirin, 1, 1, 1000, 20, 4 * kGiB},
};

}  // namespace

std::span<const Soc> all_socs() { return kSocs; }

const Soc* find_soc(std::string_view name) {
  const auto* found = std::find_if(kSocs.begin(), kSocs.end(), [&](const Soc& soc) { return soc.name == name; });
  return found == kSocs.end() ? nullptr : found;
}

const Soc& soc_named(std::string_view name) {
  if (const Soc* soc = find_soc(name)) return *soc;
  std::vector<std::string_view> names;
  for (const Soc& soc : kSocs) names.push_back(soc.name);
  fail("unknown SoC {}{}\nomc knows {}", quote(name), did_you_mean(name, names),
       join(std::vector<std::string>(names.begin(), names.end()), ", "));
}

const Soc& closest_soc(std::string_view name) {
  if (const Soc* soc = find_soc(name)) return *soc;
  const auto shared_prefix = [&](const Soc& soc) {
    return std::mismatch(name.begin(), name.end(), soc.name.begin(), soc.name.end()).first - name.begin();
  };
  // Ties go to the first row, the Ascend310: files without a soc_version date from when it was the only chip.
  return *std::max_element(kSocs.begin(), kSocs.end(),
                           [&](const Soc& a, const Soc& b) { return shared_prefix(a) < shared_prefix(b); });
}

uint64_t padded_size(uint64_t bytes, const Soc& soc) {
  return std::max<uint64_t>(round_up(bytes, 32) + soc.family.padding, 32);
}

}  // namespace omc
