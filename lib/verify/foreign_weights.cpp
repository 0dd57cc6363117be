#include "verify/foreign_weights.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "support/text.h"

namespace omc::verify {
namespace {

constexpr size_t kFilesNamed = 3;

uint64_t count_in(const om::Op& op, std::string_view attribute) {
  return std::max<int64_t>(attr_or<int64_t>(op.attrs, attribute), 0);
}

// How many bytes the ops need of each file. The loader takes only the last part of a location.
std::map<std::string, uint64_t> needed_bytes(const om::Model& model) {
  std::map<std::string, uint64_t> needed;
  for (const om::Op& op : model.ops) {
    const auto* location = find_attr<std::string>(op.attrs, "location");
    if (!op.foreign() || op.kind() != om::OpKind::ExternalConstant || location == nullptr) continue;
    uint64_t& bytes = needed[Path(*location).filename()];
    bytes = std::max(bytes, count_in(op, "offset") + count_in(op, "length"));
  }
  return needed;
}

}  // namespace

void check_foreign_weights(const om::Model& model, const Path& folder, Verdict& verdict) {
  std::vector<std::string> absent;
  std::vector<std::string> too_short;
  for (const auto& [file, bytes] : needed_bytes(model)) {
    std::error_code unreadable;
    const uint64_t size = std::filesystem::file_size(folder / file, unreadable);
    if (unreadable || size < bytes) (unreadable ? absent : too_short).push_back(file);
  }
  if (!absent.empty()) {
    verdict.notes.push_back(fmt::format("the folder {} lacks {} of external weights: {}", quote(folder.native()),
                                        count_of(absent.size(), "file"), list_names(absent, kFilesNamed)));
  }
  if (too_short.empty()) return;
  Finding finding{.message = fmt::format("external weights in {} are cut short, in {}: {}", quote(folder.native()),
                                         count_of(too_short.size(), "file"), list_names(too_short, kFilesNamed)),
                  .fix = "copy the weights again; the loader may not notice a short file"};
  verdict.findings.insert(verdict.findings.begin(), std::move(finding));
}

}  // namespace omc::verify
