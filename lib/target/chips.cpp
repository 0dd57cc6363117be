// The table of chips. The figures are those of the platform files in Huawei's open-source runtime, except where a row
// says `assumed`. The runtime has no file for the Ascend310, whose figures come from a test file of GE.
#include <algorithm>
#include <array>

#include "target/soc.h"

namespace omc {
namespace {

// Where the runtime and its documentation disagree on a limit, the table has the lower one.
constexpr Family k310{.name = "Ascend310", .queue_entries = 65500, .streams = 992, .events = 1023, .cache_rate = 128};
constexpr Family k310B{
    .name = "Ascend310B", .queue_entries = 2010, .streams = 480, .events = 65536, .arch_type = "2", .cache_rate = 256};
constexpr Family k310P{.name = "Ascend310P",
                       .queue_entries = 2042,
                       .streams = 992,
                       .events = 1023,
                       .arch_type = "1",
                       .overflow_slot = true,
                       .cache_rate = 114};
constexpr Family k910{.name = "Ascend910",
                      .queue_entries = 2042,
                      .streams = 2016,
                      .events = 65535,
                      .arch_type = "3",
                      .overflow_slot = true};
constexpr Family a2(std::string_view name) {
  return {.name = name,
          .queue_entries = 2013,
          .streams = 1984,
          .events = 65536,
          .arch_type = "4",
          .ffts_plus = true,
          .super_kernels = true,
          .launch_us = 1};  // an empty kernel takes 0.8 us in a public profile, and the next starts 0.1 us later
}
constexpr Family k910B = a2("Ascend910B");
constexpr Family k910_93 = a2("Ascend910_93");
constexpr Family k950{.name = "Ascend950",
                      .queue_entries = 2014,
                      .streams = 1984,
                      .events = 65536,
                      .padding = 0,
                      .runtime_splits = true,
                      .super_kernels = true,
                      .loose_sync = true,
                      .cache_rate = 100};
constexpr Family kKirin{.name = "Kirin", .queue_entries = 1018, .streams = 56, .events = 512, .mobile = true};

constexpr uint64_t kGiB = uint64_t{1} << 30;

// Marks a figure that is not published.
constexpr uint64_t assumed(uint64_t figure) { return figure; }

struct Cores {
  uint32_t cube;
  uint32_t vector;
  uint32_t cpu;
};

// `ddr_rate` is the bytes that one cube core moves in a cycle. The chip's bandwidth is estimated from it.
constexpr Soc chip(std::string_view name, const Family& family, Cores cores, uint32_t megahertz, uint32_t ddr_rate,
                   uint64_t memory_bytes, uint64_t cache_mebibytes) {
  const uint32_t gigabytes_per_second = (cores.cube * ddr_rate * megahertz + 500) / 1000;
  return {name,         family,    cores.cube, cores.vector,         megahertz, gigabytes_per_second,
          memory_bytes, cores.cpu, "",         cache_mebibytes << 20};
}

// Name, family, {cube, vector and AI CPU cores}, MHz, DDR rate, memory, MiB of L2 cache.
// Plain Ascend910B is a first-generation part, despite its name. A Kirin's memory is all that an .omc can address,
// and nothing is published about its cache.
constexpr std::array kChips{
    chip("Ascend310", k310, {2, 0, 4}, 680, 67, assumed(8 * kGiB), 8),
    chip("Ascend310B1", k310B, {1, 1, 4}, 1224, 17, 32 * kGiB, 4),
    chip("Ascend310B2", k310B, {1, 1, 4}, 1224, 17, assumed(32 * kGiB), 4),
    chip("Ascend310B3", k310B, {1, 1, 4}, 1224, 17, assumed(32 * kGiB), 4),
    chip("Ascend310B4", k310B, {1, 1, 4}, 500, 8, assumed(32 * kGiB), 4),
    chip("Ascend310P1", k310P, {10, 8, 8}, 1060, 17, 24'000'000'000, 16),
    chip("Ascend310P3", k310P, {8, 7, 7}, 1060, 17, 24'000'000'000, 16),
    chip("Ascend310P5", k310P, {8, 7, 8}, 800, 17, 24'000'000'000, 16),
    chip("Ascend310P7", k310P, {8, 7, 8}, 550, 17, 24'000'000'000, 16),
    chip("Ascend910A", k910, {32, 0, 4}, 1000, 32, assumed(32 * kGiB), 32),
    chip("Ascend910B", k910, {30, 0, 6}, 900, 32, assumed(32 * kGiB), 32),
    chip("Ascend910PremiumA", k910, {32, 0, 4}, 1220, 32, assumed(32 * kGiB), 32),
    chip("Ascend910ProA", k910, {32, 0, 4}, 1100, 32, assumed(32 * kGiB), 32),
    chip("Ascend910ProB", k910, {30, 0, 4}, 1150, 32, assumed(32 * kGiB), 32),
    chip("Ascend910B1", k910B, {24, 48, 6}, 1850, 32, 64 * kGiB, 192),
    chip("Ascend910B2", k910B, {24, 48, 6}, 1800, 32, 64 * kGiB, 192),
    chip("Ascend910B2C", k910B, {24, 48, 6}, 1800, 32, assumed(64 * kGiB), 192),
    chip("Ascend910B3", k910B, {20, 40, 6}, 1800, 32, 64 * kGiB, 192),
    chip("Ascend910B4", k910B, {20, 40, 6}, 1500, 32, 32 * kGiB, 96),
    chip("Ascend910B4-1", k910B, {20, 40, 6}, 1500, 32, 32 * kGiB, 168),
    chip("Ascend910_9362", k910_93, {20, 40, 6}, 1500, 32, 64 * kGiB, 168),
    chip("Ascend910_9363", k910_93, {20, 40, 6}, 1500, 32, 32 * kGiB, 168),
    chip("Ascend910_9372", k910_93, {20, 40, 6}, 1800, 32, 64 * kGiB, 192),
    chip("Ascend910_9381", k910_93, {24, 48, 6}, 1800, 32, 64 * kGiB, 192),
    chip("Ascend910_9382", k910_93, {24, 48, 6}, 1800, 32, 64 * kGiB, 192),
    chip("Ascend910_9391", k910_93, {24, 48, 6}, 1850, 32, 64 * kGiB, 192),
    chip("Ascend910_9392", k910_93, {24, 48, 6}, 1850, 32, 64 * kGiB, 192),
    chip("Ascend950PR_950z", k950, {4, 8, 5}, 1650, 4, 24 * kGiB, 16),
    chip("Ascend950PR_9579", k950, {28, 56, 7}, 1650, 31, 128 * kGiB, 128),
    chip("Ascend950PR_957b", k950, {28, 56, 5}, 1650, 27, 112 * kGiB, 112),
    chip("Ascend950PR_957bx", k950, {28, 56, 5}, 1650, 27, 112 * kGiB, 112),
    chip("Ascend950PR_957c", k950, {28, 56, 5}, 1650, 27, 84 * kGiB, 112),
    chip("Ascend950PR_957d", k950, {28, 56, 5}, 1650, 23, 96 * kGiB, 96),
    chip("Ascend950PR_9589", k950, {32, 64, 6}, 1650, 31, 128 * kGiB, 128),
    chip("Ascend950PR_958b", k950, {32, 64, 7}, 1650, 27, 112 * kGiB, 112),
    chip("Ascend950PR_9599", k950, {36, 72, 6}, 1800, 31, 128 * kGiB, 128),
    chip("Ascend950DT_950x", k950, {8, 16, 5}, 1650, 19, 24 * kGiB, 32),
    chip("Ascend950DT_950y", k950, {8, 16, 5}, 1650, 14, 16 * kGiB, 32),
    chip("Ascend950DT_9571", k950, {28, 56, 7}, 1650, 80, 144 * kGiB, 128),
    chip("Ascend950DT_9572", k950, {28, 56, 7}, 1650, 80, 96 * kGiB, 128),
    chip("Ascend950DT_9573", k950, {28, 56, 5}, 1650, 70, 135'291'569'824, 112),
    chip("Ascend950DT_9574", k950, {28, 56, 5}, 1650, 70, 84 * kGiB, 112),
    chip("Ascend950DT_9575", k950, {28, 56, 7}, 1650, 61, 96 * kGiB, 128),
    chip("Ascend950DT_9576", k950, {28, 56, 7}, 1650, 61, 64 * kGiB, 128),
    chip("Ascend950DT_9577", k950, {28, 56, 5}, 1650, 54, 84 * kGiB, 112),
    chip("Ascend950DT_9578", k950, {28, 56, 5}, 1650, 54, 56 * kGiB, 112),
    chip("Ascend950DT_9581", k950, {32, 64, 6}, 1650, 80, 144 * kGiB, 128),
    chip("Ascend950DT_9581x", k950, {32, 64, 6}, 1650, 80, 144 * kGiB, 128),
    chip("Ascend950DT_9582", k950, {32, 64, 6}, 1650, 80, 96 * kGiB, 128),
    chip("Ascend950DT_9582x", k950, {32, 64, 6}, 1650, 80, 96 * kGiB, 128),
    chip("Ascend950DT_9583", k950, {32, 64, 7}, 1650, 70, 126 * kGiB, 112),
    chip("Ascend950DT_9584", k950, {32, 64, 7}, 1650, 70, 84 * kGiB, 112),
    chip("Ascend950DT_9585", k950, {32, 64, 6}, 1650, 61, 96 * kGiB, 128),
    chip("Ascend950DT_9586", k950, {32, 64, 6}, 1650, 61, 64 * kGiB, 128),
    chip("Ascend950DT_9587", k950, {32, 64, 7}, 1650, 54, 84 * kGiB, 112),
    chip("Ascend950DT_9588", k950, {32, 64, 7}, 1650, 54, 56 * kGiB, 112),
    chip("Ascend950DT_9591", k950, {36, 72, 6}, 1800, 80, 144 * kGiB, 128),
    chip("Ascend950DT_9592", k950, {36, 72, 6}, 1800, 80, 96 * kGiB, 128),
    chip("Ascend950DT_9595", k950, {36, 72, 6}, 1800, 61, 96 * kGiB, 128),
    chip("Ascend950DT_9596", k950, {36, 72, 6}, 1800, 61, 64 * kGiB, 128),
    chip("Ascend950DT_95A1", k950, {36, 72, 6}, 1800, 80, 144 * kGiB, 128),
    chip("Ascend950DT_95A2", k950, {36, 72, 6}, 1800, 80, 96 * kGiB, 128),
    chip("KirinX90", kKirin, {1, 1, assumed(6)}, assumed(1000), assumed(20), assumed(4 * kGiB), 0),
    chip("Kirin9030", kKirin, {1, 1, assumed(6)}, assumed(1000), assumed(20), assumed(4 * kGiB), 0),
};

// A chip that real files name, but of which nothing is published. It borrows the figures of another.
constexpr Soc like(std::string_view name, std::string_view known) {
  Soc soc = *std::find_if(kChips.begin(), kChips.end(), [&](const Soc& row) { return row.name == known; });
  soc.name = name;
  soc.stand_in = known;
  soc.family.arch_type = "";
  return soc;
}

constexpr std::array kUnpublishedChips{
    like("Ascend710", "Ascend310P3"),  // probably its earlier name
    like("OPTG", "Ascend310"),         // the SS928 board, whose kernels also run on whole AI cores
};

}  // namespace

std::span<const Soc> published_socs() { return kChips; }
std::span<const Soc> unpublished_socs() { return kUnpublishedChips; }

}  // namespace omc
