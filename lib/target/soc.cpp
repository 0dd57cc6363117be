#include "target/soc.h"

#include <algorithm>
#include <cctype>
#include <string>
#include <utility>
#include <vector>

#include "support/bytes.h"
#include "support/error.h"
#include "support/text.h"

namespace omc {
namespace {

// The part of a name that tells chips apart, however it is typed: "910b1" for "Ascend910B1" or "ascend 910-B1".
std::string model_number(std::string_view name) {
  std::string number = lowercase(name);
  std::erase_if(number, [](unsigned char c) { return std::isalnum(c) == 0; });
  if (number.ends_with("910c")) return "91093";  // the name under which the 910_93 family is sold
  const size_t digit = number.find_first_of("0123456789");
  return digit == std::string::npos || number.starts_with("kirin") ? number : number.substr(digit);
}

template <typename Test>
std::vector<std::string_view> names_where(Test test) {
  std::vector<std::string_view> names;
  for (const std::span<const Soc> table : {published_socs(), unpublished_socs()}) {
    for (const Soc& soc : table) {
      if (test(soc)) names.push_back(soc.name);
    }
  }
  return names;
}

std::string listed(const std::vector<std::string_view>& names) {
  return join(std::vector<std::string>(names.begin(), names.end()), ", ");
}

// The family with the longest name that starts this model number; empty if there is none.
std::string_view family_of(std::string_view number) {
  std::string_view found;
  for (const Soc& soc : published_socs()) {
    const std::string_view family = soc.family.name;
    if (family.size() > found.size() && number.starts_with(model_number(family))) found = family;
  }
  return found;
}

// A kernel built for one family does not run on another, so a suggestion never crosses from one to the next.
[[noreturn]] void refuse(std::string_view name) {
  const std::string number = model_number(name);
  const auto meant = names_where([&](const Soc& soc) { return model_number(soc.name) == number; });
  if (!meant.empty()) fail("unknown SoC {}; did you mean {}?", quote(name), quote(meant[0]));

  const std::string_view family = family_of(number);
  if (family.empty()) {
    const auto transposed = names_where([&](const Soc& soc) {
      const std::string known = model_number(soc.name);
      return std::is_permutation(known.begin(), known.end(), number.begin(), number.end());
    });
    fail("unknown SoC {}{}\nomc knows {}", quote(name), did_you_mean(name, transposed),
         listed(names_where([](const Soc&) { return true; })));
  }
  const auto in_family = [&](const Soc& soc) { return soc.family.name == family && soc.stand_in.empty(); };
  const auto completions =
      names_where([&](const Soc& soc) { return in_family(soc) && model_number(soc.name).starts_with(number); });
  if (completions.size() > 1)
    fail("SoC {} names a family, not one chip; give one of {}", quote(name), listed(completions));
  const auto members = names_where(in_family);
  fail("unknown SoC {}{}\nthe {} family has {}", quote(name), did_you_mean(name, members), family, listed(members));
}

}  // namespace

const Soc* find_soc(std::string_view name) {
  if (name == "Ascend910") name = "Ascend910A";
  for (const std::span<const Soc> table : {published_socs(), unpublished_socs()}) {
    const auto found = std::find_if(table.begin(), table.end(), [&](const Soc& soc) { return soc.name == name; });
    if (found != table.end()) return &*found;
  }
  return nullptr;
}

const Soc& soc_named(std::string_view name) {
  if (const Soc* soc = find_soc(name)) return *soc;
  refuse(name);
}

bool same_soc(std::string_view a, std::string_view b) {
  return a == b || (find_soc(a) != nullptr && find_soc(a) == find_soc(b));
}

const Soc& closest_soc(std::string_view name) {
  if (const Soc* soc = find_soc(name)) return *soc;
  const std::string_view family = family_of(model_number(name));
  const auto likeness = [&](const Soc& soc) {
    const auto shared_prefix = std::ranges::mismatch(name, soc.name).in1 - name.begin();
    return std::pair(soc.family.name == family, shared_prefix);
  };
  // Ties go to the first row, the Ascend310: files without a soc_version date from when it was the only chip.
  const std::span<const Soc> socs = published_socs();
  return *std::max_element(socs.begin(), socs.end(),
                           [&](const Soc& a, const Soc& b) { return likeness(a) < likeness(b); });
}

void warn_if_assumed(std::string_view name, Diagnostics& diagnostics) {
  const Soc& soc = closest_soc(name);
  const std::string_view stand_in = find_soc(name) != nullptr ? soc.stand_in : soc.name;
  if (name.empty() || stand_in.empty()) return;
  diagnostics.warn(
      "omc has no figures for the chip {}, so it assumes those of the {}: {}{} at {} MHz, and {} of memory",
      quote(name), stand_in, count_of(soc.cube_cores, "AI core"),
      soc.vector_cores == 0 ? "" : " and " + count_of(soc.vector_cores, "vector core"), soc.megahertz,
      byte_size(soc.memory_bytes));
}

uint64_t padded_size(uint64_t bytes, const Soc& soc) {
  return std::max<uint64_t>(round_up(bytes, 32) + soc.family.padding, 32);
}

}  // namespace omc
