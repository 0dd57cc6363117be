#include "profile/profile.h"

#include <algorithm>
#include <cctype>

#include "profile/csv.h"
#include "support/encoding.h"
#include "support/file_kind.h"
#include "support/limits.h"
#include "support/text.h"

namespace omc::profile {
namespace {

// The header may follow a title, but not by much.
constexpr size_t kHeaderBytes = 64 << 10;

// A cell without the blanks and the byte order mark that may surround it.
std::string_view bare(std::string_view cell) { return trim(cell.substr(cell.starts_with("\xEF\xBB\xBF") ? 3 : 0)); }

// "Task Duration(us)" is "taskdurationus".
std::string column_key(std::string_view cell) {
  std::string key = lowercase(cell);
  std::erase_if(key, [](unsigned char c) { return std::isalnum(c) == 0; });
  return key;
}

struct Columns {
  std::optional<size_t> name;
  std::optional<size_t> duration;
  std::optional<size_t> type;
  std::optional<size_t> blocks;
  std::optional<size_t> mix_blocks;
  size_t count = 0;
  bool repeated = false;

  explicit Columns(const CsvRow& cells) : count(cells.size()) {
    std::vector<std::string> keys;
    for (const std::string& cell : cells) keys.push_back(column_key(cell));
    // Each column has one spelling in op_summary, and another in kernel_details.
    const auto find = [&](std::string_view in_summary, std::string_view in_details) -> std::optional<size_t> {
      auto found = std::find(keys.begin(), keys.end(), in_summary);
      if (found == keys.end()) found = std::find(keys.begin(), keys.end(), in_details);
      return found == keys.end() ? std::nullopt : std::optional(static_cast<size_t>(found - keys.begin()));
    };
    name = find("opname", "name");
    duration = find("taskdurationus", "durationus");
    type = find("tasktype", "acceleratorcore");
    blocks = find("blocknum", "blockdim");
    mix_blocks = find("mixblocknum", "mixblockdim");
    for (const std::optional<size_t> at : {name, duration}) repeated |= at && std::ranges::count(keys, keys[*at]) > 1;
  }
  bool is_header() const { return name && duration; }
};

char find_delimiter(std::string_view text, const std::string& file) {
  for (const char delimiter : {',', ';', '\t'}) {
    bool found = false;
    read_csv(text.substr(0, kHeaderBytes), delimiter,
             [&](size_t /*row*/, const CsvRow& cells) { found |= Columns(cells).is_header(); });
    if (found) return delimiter;
  }
  fail(
      "{}: no row has the columns 'Op Name' and 'Task Duration(us)', or 'Name' and 'Duration(us)'; give the profiler's "
      "op_summary or kernel_details CSV",
      file);
}

std::optional<uint32_t> count_in(std::string_view cell) {
  const double count = parse_double(cell).value_or(-1);
  return count >= 0 && count <= limits::kBlockDim ? std::optional(static_cast<uint32_t>(count)) : std::nullopt;
}

// `blocks` counts the kind of core that the type names, and `mix_blocks` the other kind. A profile of the lowest level
// has 0 blocks for every kernel.
Held held_by(std::string_view type, std::optional<uint32_t> blocks, std::optional<uint32_t> mix_blocks) {
  if (blocks == 0) blocks.reset();
  if (type == "AI_CORE") return {Core::Aic, blocks};
  if (type == "AI_VECTOR_CORE") return {Core::Aiv, blocks};
  if (type == "AI_CPU") return {Core::AiCpu, blocks};
  if (!type.starts_with("MIX_")) return {std::nullopt, blocks};
  const bool counts_vectors = type == "MIX_AIV";
  if (!blocks || !mix_blocks) return {Core::Mix, blocks, counts_vectors ? Ratio{0, 1} : Ratio()};
  const uint32_t cube = counts_vectors ? *mix_blocks : *blocks;
  const uint32_t vector = counts_vectors ? *blocks : *mix_blocks;
  if (cube == 0) return {Core::Mix, vector, {0, 1}};
  return {Core::Mix, cube, vector == 0 ? Ratio{1, 0} : vector <= cube ? Ratio{1, 1} : Ratio{1, 2}};
}

struct Row {
  size_t number;
  std::string name;
  std::string duration;
  Held held;

  bool is_measured() const { return !name.empty() && !duration.empty() && lowercase(duration) != "n/a"; }
};

Row read_row(size_t number, const CsvRow& cells, const Columns& columns) {
  const auto cell = [&](std::optional<size_t> at) { return at && *at < cells.size() ? bare(cells[*at]) : ""; };
  return {number, std::string(cell(columns.name)), std::string(cell(columns.duration)),
          held_by(cell(columns.type), count_in(cell(columns.blocks)), count_in(cell(columns.mix_blocks)))};
}

std::vector<Row> read_rows(std::string_view text, char delimiter, const std::string& file,
                           std::vector<std::string>& warnings) {
  std::optional<Columns> columns;
  std::vector<Row> rows;
  bool last_is_short = false;
  const auto is_name_column = [](const std::string& cell) { return bare(cell) == "Op Name" || bare(cell) == "Name"; };
  read_csv(text, delimiter, [&](size_t number, const CsvRow& cells) {
    // Joined files repeat the header.
    if (!columns || std::any_of(cells.begin(), cells.end(), is_name_column)) {
      const Columns header(cells);
      if (header.is_header() && header.repeated) fail("{}: row {}: a column appears twice; keep one", file, number);
      if (header.is_header()) columns = header;
      if (header.is_header() || !columns) return;
    }
    if (cells.size() > columns->count && !bare(cells.back()).empty()) {
      fail("{}: row {} has {} cells and the header {}; quote any cell that holds {}", file, number, cells.size(),
           columns->count, quote({&delimiter, 1}));
    }
    rows.push_back(read_row(number, cells, *columns));
    last_is_short = cells.size() < columns->count;
  });
  // The last cell of such a row may have lost digits.
  const std::string_view last_line = text.substr(text.find_last_of("\r\n") + 1);
  if (!rows.empty() && !last_line.empty() && (last_is_short || std::ranges::count(last_line, '"') % 2 != 0)) {
    warnings.push_back(fmt::format("{}: the file is cut off in the middle of row {}, which is left out; copy it again",
                                   file, rows.back().number));
    rows.pop_back();
  }
  std::erase_if(rows, [](const Row& row) { return !row.is_measured(); });
  return rows;
}

// The SCOPE of "sk_NUMBER_SCOPE_start_...".
std::optional<std::string_view> captured_scope(std::string_view name) {
  if (!name.starts_with("sk_")) return std::nullopt;
  name.remove_prefix(3);
  const size_t after_number = name.find('_');
  const size_t end = name.find("_start_", after_number + 1);
  if (end == std::string_view::npos || !parse_unsigned(name.substr(0, after_number))) return std::nullopt;
  return name.substr(after_number + 1, end - after_number - 1);
}

// The first duration that can be read in only one way settles it. Else it goes with the delimiter, unless a duration
// uses the other mark.
char find_decimal_mark(const std::vector<Row>& rows, char delimiter, const std::string& file) {
  for (const Row& row : rows) {
    const bool with_point = parse_grouped(row.duration, '.').has_value();
    if (with_point != parse_grouped(row.duration, ',').has_value()) return with_point ? '.' : ',';
  }
  const char usual = delimiter == ';' ? ',' : '.';
  for (const Row& row : rows) {
    if (parse_grouped(row.duration, usual) && row.duration.find(usual == '.' ? ',' : '.') != std::string::npos) {
      fail(
          "{}: row {}: the duration {} may have a decimal mark or a thousands separator; save the file with commas "
          "between cells and points in numbers",
          file, row.number, quote(row.duration));
    }
  }
  return usual;
}

}  // namespace

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

Profile::Profile(const Path& path) : file_(printable(path.native())) {
  refuse_stand_in(path);
  const std::string content = read_file(path, limits::kTextFileBytes);
  // Another encoding does no harm where only a title or an unused column is not ASCII.
  if (const std::optional<std::string> fault = encoding_fault(content, file_)) warnings_.push_back(*fault);
  try {
    read(std::string_view(content).substr(content.starts_with("\xEF\xBB\xBF") ? 3 : 0));
  } catch (const Error&) {
    require_utf8(content, file_);
    throw;
  }
}

void Profile::read(std::string_view text) {
  const char delimiter = find_delimiter(text, file_);
  const std::vector<Row> rows = read_rows(text, delimiter, file_, warnings_);
  const char mark = find_decimal_mark(rows, delimiter, file_);
  Diagnostics diagnostics;
  for (const Row& row : rows) {
    const double duration = parse_grouped(row.duration, mark).value_or(-1);
    if (!(duration >= 0 && duration <= limits::kCostUs)) {
      diagnostics.error("{}: row {}: op {}: expected a duration from 0 to {} us with the decimal mark '{}', found {}",
                        file_, row.number, quote(row.name), limits::kCostUs, mark, quote(row.duration));
    }
    Measured& measured = ops_.try_emplace(row.name, Measured{.held = row.held}).first->second;
    measured.durations_us.push_back(duration);
  }
  diagnostics.throw_errors();
  if (ops_.empty()) fail("{}: no row has an op name and a duration", file_);
  for (auto& [name, measured] : ops_) {
    measured.median_us = median(measured.durations_us);
    if (const std::optional<std::string_view> scope = captured_scope(name)) captured_.emplace(*scope, name);
  }
}

const Measured* Profile::find_op(std::string_view name) const {
  const auto found = ops_.find(name);
  return found == ops_.end() ? nullptr : &found->second;
}

std::vector<std::string_view> Profile::names_from(std::string_view prefix) const {
  std::vector<std::string_view> names;
  for (auto op = ops_.lower_bound(prefix); op != ops_.end() && op->first.starts_with(prefix); ++op) {
    names.push_back(op->first);
  }
  return names;
}

const Measured* Profile::find_captured(std::string_view scope) const {
  return captured_.count(scope) == 1 ? find_op(captured_.find(scope)->second) : nullptr;
}

std::optional<double> Measured::median_total(size_t launches) const {
  if (durations_us.size() % launches != 0) return std::nullopt;
  std::vector<double> totals(durations_us.size() / launches);
  for (size_t at = 0; at < durations_us.size(); ++at) totals[at / launches] += durations_us[at];
  return median(totals);
}

}  // namespace omc::profile
