#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/error.h"
#include "support/input.h"
#include "target/launch_traits.h"

namespace omc::profile {

// The cores that a kernel ran on, as far as the profile tells.
struct Held {
  std::optional<Core> core;
  std::optional<uint32_t> block_dim;
  Ratio ratio;
};

// Each duration includes the launch.
struct Measured {
  double median_us = 0;
  std::vector<double> durations_us;  // one per row, in the file's order
  Held held;                         // in its first row

  // For an op with a row per launch and iteration, the median of the iterations' totals. Nothing if the rows do not
  // make whole iterations.
  std::optional<double> median_total(size_t launches) const;
};

// Run times by op name, from an op_summary or kernel_details CSV as the profiler writes it or a spreadsheet saves it.
class Profile {
 public:
  // Throws Error.
  explicit Profile(const Path& path);

  // Null if no measured row has this name.
  const Measured* find_op(std::string_view name) const;
  // The names that start with `prefix`, in order.
  std::vector<std::string_view> names_from(std::string_view prefix) const;
  // A captured graph names a SuperKernel after a number, its scope and two of its kernels, of which omc knows only the
  // scope. Null unless exactly one name of that form has this scope.
  const Measured* find_captured(std::string_view scope) const;

  // For messages.
  const std::string& file() const { return file_; }
  // What was wrong with the file, though it could be read.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void read(std::string_view text);

  std::string file_;
  std::map<std::string, Measured, std::less<>> ops_;
  std::multimap<std::string, std::string, std::less<>> captured_;  // names by scope
  std::vector<std::string> warnings_;
};

// Of a list that is not empty.
double median(std::vector<double> values);

}  // namespace omc::profile
