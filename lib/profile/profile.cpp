#include "profile/profile.h"

#include <algorithm>
#include <cctype>

#include "profile/csv.h"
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
  size_t count = 0;
  bool repeated = false;

  explicit Columns(const CsvRow& cells) : count(cells.size()) {
    for (size_t at = 0; at < cells.size(); ++at) {
      const std::string key = column_key(cells[at]);
      repeated |= (key == "opname" && name) || (key == "taskdurationus" && duration);
      if (key == "opname") name = at;
      if (key == "taskdurationus") duration = at;
      if (key == "tasktype") type = at;
      if (key == "blocknum" || key == "blockdim") blocks = at;
    }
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
  fail("{}: no row has the columns 'Op Name' and 'Task Duration(us)'; give msprof's op_summary CSV, in UTF-8", file);
}

std::optional<Core> core_of(std::string_view task_type) {
  if (task_type == "AI_CORE") return Core::Aic;
  if (task_type == "AI_VECTOR_CORE") return Core::Aiv;
  if (task_type == "AI_CPU") return Core::AiCpu;
  return task_type.starts_with("MIX_") ? std::optional(Core::Mix) : std::nullopt;
}

struct Row {
  size_t number;
  std::string name;
  std::string duration;
  std::optional<Core> core;
  std::optional<uint32_t> block_dim;
};

Row read_row(size_t number, const CsvRow& cells, const Columns& columns) {
  const auto cell = [&](std::optional<size_t> at) { return at && *at < cells.size() ? bare(cells[*at]) : ""; };
  Row row{number, std::string(cell(columns.name)), std::string(cell(columns.duration)), core_of(cell(columns.type))};
  double blocks = parse_double(cell(columns.blocks)).value_or(0);
  // omc counts a mix kernel in cube cores, each with two vector cores.
  if (cell(columns.type) == "MIX_AIV") blocks = (blocks + 1) / 2;
  if (blocks >= 1 && blocks <= limits::kBlockDim) row.block_dim = static_cast<uint32_t>(blocks);
  return row;
}

std::vector<Row> read_rows(std::string_view text, char delimiter, const std::string& file) {
  std::optional<Columns> columns;
  std::vector<Row> rows;
  read_csv(text, delimiter, [&](size_t number, const CsvRow& cells) {
    // Joined files repeat the header.
    if (!columns || std::any_of(cells.begin(), cells.end(), [](const auto& c) { return bare(c) == "Op Name"; })) {
      const Columns header(cells);
      if (header.is_header() && header.repeated) fail("{}: row {}: a column appears twice; keep one", file, number);
      if (header.is_header()) columns = header;
      return;
    }
    if (cells.size() > columns->count && !bare(cells.back()).empty()) {
      fail("{}: row {} has {} cells and the header {}; quote any cell that holds {}", file, number, cells.size(),
           columns->count, quote({&delimiter, 1}));
    }
    Row row = read_row(number, cells, *columns);
    if (!row.name.empty() && !row.duration.empty() && lowercase(row.duration) != "n/a") rows.push_back(std::move(row));
  });
  return rows;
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
  const std::string_view text = std::string_view(content).substr(content.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  const char delimiter = find_delimiter(text, file_);
  const std::vector<Row> rows = read_rows(text, delimiter, file_);
  const char mark = find_decimal_mark(rows, delimiter, file_);
  Diagnostics diagnostics;
  for (const Row& row : rows) {
    const double duration = parse_grouped(row.duration, mark).value_or(-1);
    if (!(duration >= 0 && duration <= limits::kCostUs)) {
      diagnostics.error("{}: row {}: op {}: expected a duration from 0 to {} us with the decimal mark '{}', found {}",
                        file_, row.number, quote(row.name), limits::kCostUs, mark, quote(row.duration));
    }
    Measured& measured =
        ops_.try_emplace(row.name, Measured{.core = row.core, .block_dim = row.block_dim}).first->second;
    measured.durations_us.push_back(duration);
  }
  diagnostics.throw_errors();
  if (ops_.empty()) fail("{}: no row has an op name and a duration", file_);
  for (auto& [name, measured] : ops_) measured.median_us = median(measured.durations_us);
}

const Measured* Profile::find(std::string_view node_name) const {
  const Measured* found = find_op(node_name);
  return found != nullptr ? found : find_op(node_name.substr(node_name.rfind('/') + 1));
}

const Measured* Profile::find_op(std::string_view name) const {
  const auto found = ops_.find(name);
  return found == ops_.end() ? nullptr : &found->second;
}

void Profile::warn_of_unmatched(const std::vector<std::string_view>& unmatched, size_t total,
                                Diagnostics& diagnostics) const {
  if (unmatched.empty()) return;
  diagnostics.warn("{}: no measurement for {} of {}, whose costs stay as they were: {}", file_, unmatched.size(),
                   count_of(total, "node"), list_names({unmatched.begin(), unmatched.end()}));
}

std::optional<double> Measured::median_total(size_t launches) const {
  if (durations_us.size() % launches != 0) return std::nullopt;
  std::vector<double> totals(durations_us.size() / launches);
  for (size_t at = 0; at < durations_us.size(); ++at) totals[at / launches] += durations_us[at];
  return median(totals);
}

}  // namespace omc::profile
