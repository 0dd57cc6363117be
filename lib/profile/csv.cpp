#include "profile/csv.h"

#include <csv.h>

#include <algorithm>
#include <memory>
#include <new>
#include <utility>

#include "support/text.h"

namespace omc::profile {
namespace {

constexpr size_t kChunkBytes = 64 << 10;

// Rows wait here until libcsv has returned, so that no exception passes through C.
struct Collected {
  std::vector<std::pair<size_t, CsvRow>> rows;
  CsvRow cells;
  size_t count = 0;
  bool after_return = false;
};

void end_cell(void* text, size_t size, void* state) {
  static_cast<Collected*>(state)->cells.emplace_back(std::string_view(static_cast<const char*>(text), size));
}

void end_row(int terminator, void* state) {
  Collected& collected = *static_cast<Collected*>(state);
  const bool rest_of_crlf = collected.after_return && terminator == '\n' && collected.cells.empty();
  collected.after_return = terminator == '\r';
  if (!rest_of_crlf) ++collected.count;
  if (!collected.cells.empty()) collected.rows.emplace_back(collected.count, std::exchange(collected.cells, {}));
}

// Some locales separate thousands with a space, a no-break space, a narrow one or an apostrophe.
std::string without_spacers(std::string_view text) {
  std::string plain(text);
  for (const std::string_view spacer : {" ", "\u00A0", "\u202F", "'"}) {
    const size_t at = plain.find(spacer);
    if (at == 0 || at == std::string::npos) continue;
    const size_t digits = at + spacer.size();
    if (std::min(plain.find_first_not_of("0123456789", digits), plain.size()) == digits + 3)
      plain.erase(at, spacer.size());
  }
  return plain;
}

}  // namespace

void read_csv(std::string_view text, char delimiter, const std::function<void(size_t, const CsvRow&)>& take) {
  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> owner(&parser, csv_free);
  csv_set_delim(&parser, static_cast<unsigned char>(delimiter));
  if (delimiter == '\t') csv_set_space_func(&parser, [](unsigned char c) { return c == ' ' ? 1 : 0; });
  Collected collected;
  while (!text.empty()) {
    const size_t size = std::min(text.size(), kChunkBytes);
    if (csv_parse(&parser, text.data(), size, end_cell, end_row, &collected) != size) throw std::bad_alloc();
    text.remove_prefix(size);
    if (text.empty()) csv_fini(&parser, end_cell, end_row, &collected);
    for (const auto& [number, cells] : std::exchange(collected.rows, {})) take(number, cells);
  }
}

std::optional<double> parse_grouped(std::string_view cell, char decimal_mark) {
  const std::string unspaced = without_spacers(cell);
  const std::string_view text = unspaced;
  const size_t mark = text.find(decimal_mark);
  const std::vector<std::string_view> groups = split(text.substr(0, mark), decimal_mark == '.' ? ',' : '.');
  std::string plain(groups[0]);
  for (size_t at = 1; at < groups.size(); ++at) {
    if (groups[0].empty() || groups[0].size() > 3 || groups[0][0] == '0' || groups[at].size() != 3) return std::nullopt;
    plain += groups[at];
  }
  if (mark != std::string_view::npos) plain.append(".").append(text.substr(mark + 1));
  return parse_double(plain);
}

}  // namespace omc::profile
