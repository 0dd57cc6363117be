// Differences in the values of constants. The bytes stream from the two files, so memory does not grow with them.
#include <algorithm>
#include <unordered_map>

#include "analysis/names.h"
#include "om/weight_files.h"
#include "report/diff.h"
#include "report/diff_parts.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/text.h"

namespace omc::report {
namespace {

struct Weights {
  struct Constant {
    std::string name;
    analysis::ByteRange bytes;
  };

  Blob values_of(const Constant& constant) const { return all.slice(constant.bytes.begin, constant.bytes.size()); }

  Blob all;
  std::vector<Constant> constants;
};

// One for each model of the file.
std::vector<Weights> read_weights(const Path& path) {
  if (is_tasks_json(path)) {
    fail("--weights needs two .om files, since a tasks.json such as {} holds no values", printable(path.native()));
  }
  std::vector<Weights> found;
  const om::File file = om::read_om(path);
  for (const om::Model& model : file.models) {
    Weights& weights = found.emplace_back();
    weights.all = om::weights_of(model);
    const analysis::Dataflow flow = analysis::trace_dataflow(model);
    for (const analysis::Buffer& buffer : flow.buffers) {
      if (buffer.kind != analysis::BufferKind::Constant || buffer.bytes.end > weights.all.size()) continue;
      weights.constants.push_back({name_of(model, buffer), buffer.bytes});
    }
  }
  return found;
}

// The old constants under the names that they have now.
std::unordered_map<std::string_view, const Weights::Constant*> by_new_name(const Weights& before,
                                                                           const std::vector<Rename>& renames) {
  std::unordered_map<std::string_view, std::string_view> new_names;
  for (const Rename& rename : renames) {
    if (rename.kind == Rename::Kind::Tensor) new_names.emplace(rename.from, rename.to);
  }
  std::unordered_map<std::string_view, const Weights::Constant*> constants;
  for (const Weights::Constant& constant : before.constants) {
    if (const auto renamed = new_names.find(constant.name); renamed != new_names.end()) {
      constants[renamed->second] = &constant;  // even if another had that name
    } else {
      constants.emplace(constant.name, &constant);
    }
  }
  return constants;
}

std::vector<std::string> compare_values(const Weights& before, const Weights& after,
                                        const std::vector<Rename>& renames) {
  const auto old_constants = by_new_name(before, renames);
  std::vector<std::string> lines;
  bool same_places = before.constants.size() == after.constants.size();
  for (const Weights::Constant& constant : after.constants) {
    const auto found = old_constants.find(constant.name);
    same_places &= found != old_constants.end() && found->second->bytes == constant.bytes;
    if (found == old_constants.end() || before.values_of(*found->second) == after.values_of(constant)) continue;
    lines.push_back(fmt::format("constant {} has other values", quote(constant.name)));
  }
  // Some tools' files do not say where their constants lie.
  const bool comparable_whole = same_places && (after.constants.empty() || before.all.size() == after.all.size());
  if (lines.empty() && comparable_whole && !(before.all == after.all)) {
    lines.emplace_back("bytes that belong to no named constant have other values");
  }
  return lines;
}

}  // namespace

void diff_weights(const Path& old_file, const Path& new_file, Diff& diff) {
  std::vector<Weights> before;
  std::vector<Weights> after;
  run_both([&] { before = read_weights(old_file); }, [&] { after = read_weights(new_file); });
  for (size_t model = 0; model < std::min(before.size(), after.size()); ++model) {
    for (const std::string& line : compare_values(before[model], after[model], diff.renames)) {
      diff.differences.push_back({Change::Weights, in_model(model, line)});
    }
  }
}

}  // namespace omc::report
