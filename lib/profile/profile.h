#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/error.h"
#include "support/input.h"
#include "target/core.h"

namespace omc::profile {

struct Measured {
  double median_us = 0;
  std::vector<double> durations_us;  // one per row, in the file's order
  std::optional<Core> core;          // these two are those of its first row
  std::optional<uint32_t> block_dim;

  // For an op with a row per launch and iteration, the median of the iterations' totals. Nothing if the rows do not
  // make whole iterations.
  std::optional<double> median_total(size_t launches) const;
};

// Run times by op name, from an op_summary CSV as msprof writes it or a spreadsheet saves it.
class Profile {
 public:
  // Throws Error.
  explicit Profile(const Path& path);

  // By the node's full name, else by the part after its last '/'. Null if neither has a measured row.
  const Measured* find(std::string_view node_name) const;
  // By that name alone.
  const Measured* find_op(std::string_view name) const;
  // One warning for those of `total` nodes that keep their estimates, if there are any.
  void warn_of_unmatched(const std::vector<std::string_view>& unmatched, size_t total, Diagnostics& diagnostics) const;

 private:
  std::string file_;
  std::map<std::string, Measured, std::less<>> ops_;
};

// Of a list that is not empty.
double median(std::vector<double> values);

}  // namespace omc::profile
