#include "memory/interval_search.h"

#include <algorithm>
#include <catch2/catch.hpp>
#include <numeric>

#include "support/random.h"

namespace omc::memory {
namespace {

using Blocks = std::vector<Interval>;
using Offsets = std::vector<uint64_t>;

constexpr uint64_t kAmpleSteps = 200'000'000;

bool live_together(const Interval& a, const Interval& b) {
  return std::max(a.lower, b.lower) < std::min(a.upper, b.upper);
}

// Fails the test unless there is a packing and it is valid.
uint64_t top_of(const Blocks& blocks, const std::optional<Offsets>& found) {
  REQUIRE(found);
  const Offsets& offsets = *found;
  REQUIRE(offsets.size() == blocks.size());
  uint64_t top = 0;
  size_t clashes = 0;
  for (size_t a = 0; a < blocks.size(); ++a) {
    top = std::max(top, offsets[a] + blocks[a].size);
    for (size_t b = 0; b < a; ++b) {
      const uint64_t lower_end = std::min(offsets[a] + blocks[a].size, offsets[b] + blocks[b].size);
      clashes += live_together(blocks[a], blocks[b]) && std::max(offsets[a], offsets[b]) < lower_end;
    }
  }
  REQUIRE(clashes == 0);
  return top;
}

// The top when the blocks are dropped in this order.
uint64_t dropped_top(const Blocks& blocks, const std::vector<size_t>& order) {
  uint64_t tops[64] = {};
  for (const size_t at : order) {
    uint64_t* const begin = tops + blocks[at].lower;
    uint64_t* const end = tops + blocks[at].upper;
    std::fill(begin, end, *std::max_element(begin, end) + blocks[at].size);
  }
  return *std::max_element(std::begin(tops), std::end(tops));
}

std::vector<size_t> file_order(const Blocks& blocks) {
  std::vector<size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

// Blocks that fill `times` by `height` without a gap.
Blocks planted(Random& random, uint32_t times, uint64_t height, uint32_t largest) {
  Blocks blocks;
  std::vector<uint64_t> floors(times);
  for (auto low = floors.begin(); *low < height; low = std::min_element(floors.begin(), floors.end())) {
    const auto run = std::find_if(low, floors.end(), [&](uint64_t floor) { return floor != *low; }) - low;
    const uint32_t lower = low - floors.begin();
    const Interval block{lower, lower + random.between(1, run),
                         std::min<uint64_t>(random.between(1, largest), height - *low)};
    std::fill(low, floors.begin() + block.upper, *low + block.size);
    blocks.push_back(block);
  }
  return blocks;
}

TEST_CASE("the interval search finds planted perfect packings") {
  Random random(1);
  for (int round = 0; round < 40; ++round) {
    Blocks blocks = planted(random, 20, 100, 40);
    for (Interval& block : blocks) block.size *= 512;
    const auto offsets = search_intervals(blocks, UINT64_MAX, 0, kAmpleSteps);
    CHECK(top_of(blocks, offsets) == 100 * 512);
    CHECK(std::all_of(offsets->begin(), offsets->end(), [](uint64_t offset) { return offset % 512 == 0; }));
  }
}

TEST_CASE("the interval search agrees with trying every order, also above the peak of live bytes") {
  // Four units are live at all times, and yet five are needed.
  const Blocks awkward = {{0, 1, 2}, {0, 2, 2}, {1, 3, 1}, {1, 4, 1}, {2, 4, 1}, {2, 3, 1}, {3, 5, 2}, {4, 5, 2}};
  CHECK(top_of(awkward, search_intervals(awkward, 100, 0, kAmpleSteps)) == 5);

  Random random(2);
  for (int round = 0; round < 12; ++round) {
    Blocks blocks = awkward;
    blocks.erase(blocks.begin() + 5);
    for (Interval& block : blocks) block.size = 3 * block.size + random.below(3);
    std::vector<size_t> order = file_order(blocks);
    uint64_t best = UINT64_MAX;
    do best = std::min(best, dropped_top(blocks, order));
    while (std::next_permutation(order.begin(), order.end()));
    CHECK(top_of(blocks, search_intervals(blocks, 1000, 0, kAmpleSteps)) == best);
    CHECK_FALSE(search_intervals(blocks, best, 0, kAmpleSteps));
  }
}

TEST_CASE("the interval search is valid, repeatable and never worse, whatever its steps") {
  Random random(3);
  int found = 0;
  for (int round = 0; round < 30; ++round) {
    Blocks blocks = planted(random, 60, 1000, 150);
    std::erase_if(blocks, [&](const Interval&) { return random.percent(8); });
    const uint64_t to_beat = random.between(990, 1300);
    const uint64_t steps = uint64_t{1} << random.between(10, 22);
    const auto offsets = search_intervals(blocks, to_beat, 0, steps);
    CHECK(offsets == search_intervals(blocks, to_beat, 0, steps));
    if (offsets) CHECK(top_of(blocks, offsets) < to_beat);
    found += offsets.has_value();
  }
  CHECK(found >= 5);
}

TEST_CASE("the interval search at its edges") {
  CHECK(search_intervals({}, 1, 0, 1000) == Offsets{});
  CHECK_FALSE(search_intervals({}, 0, 0, 1000));

  const Blocks blocks = {{0, 2, 4}, {1, UINT32_MAX, 6}, {1, 1, 2}, {0, 9, 0}};
  CHECK(top_of(blocks, search_intervals(blocks, 11, 0, kAmpleSteps)) == 10);
  CHECK(top_of(blocks, search_intervals(blocks, 11, UINT64_MAX, kAmpleSteps)) == 10);
  CHECK_FALSE(search_intervals(blocks, 10, 0, kAmpleSteps));
  CHECK_FALSE(search_intervals(blocks, 11, 0, 0));

  const Blocks huge(3, {0, 1, (uint64_t{1} << 40) - 1});
  CHECK(top_of(huge, search_intervals(huge, UINT64_MAX, 0, kAmpleSteps)) == 3 * huge[0].size);

  Blocks chain;
  for (uint32_t at = 0; at < 100'000; ++at) chain.push_back({at, at + 2, 1 + at % 3});
  CHECK_FALSE(search_intervals(chain, UINT64_MAX, 0, 1'000'000));
}

}  // namespace
}  // namespace omc::memory
