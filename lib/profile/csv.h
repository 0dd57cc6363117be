#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace omc::profile {

using CsvRow = std::vector<std::string>;

// Hands over each row that is not blank, with its number as a spreadsheet shows it.
void read_csv(std::string_view text, char delimiter, const std::function<void(size_t, const CsvRow&)>& take);

// A number with this decimal mark, '.' or ','. The other of the two may separate thousands.
std::optional<double> parse_grouped(std::string_view cell, char decimal_mark);

}  // namespace omc::profile
