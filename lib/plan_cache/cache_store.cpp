#include "plan_cache/cache_store.h"

#include "support/digest.h"
#include "support/limits.h"
#include "support/output.h"
#include "support/text.h"

namespace omc::plan_cache {
namespace {

// Part of every key, so that versions of the format can share a folder.
constexpr std::string_view kFormat = "omc plan cache 1\n";
constexpr size_t kHeaderBytes = kFormat.size() + 64 + 1;

// The checksum covers the file's name, so an entry cannot stand in for another.
std::string header_of(const Path& path, std::string_view content) {
  return fmt::format("{}{}\n", kFormat, sha256(path.filename().native() + sha256(content)));
}

bool is_there(const Path& path) {
  std::error_code unreadable;
  return std::filesystem::exists(path, unreadable) || unreadable;
}

// Nothing if it is damaged.
std::optional<std::string> read_entry(const Path& path) {
  const std::string bytes = read_file(path, limits::kKernelBytes + kHeaderBytes);
  std::string content = bytes.substr(std::min(kHeaderBytes, bytes.size()));
  return bytes.starts_with(header_of(path, content)) ? std::optional(std::move(content)) : std::nullopt;
}

}  // namespace

Path CacheStore::path_of(std::string_view kind, std::string_view key) const {
  return folder_ / fmt::format("{}.{}", sha256(fmt::format("{}{}", kFormat, key)).substr(0, 32), kind);
}

std::optional<std::string> CacheStore::get(std::string_view kind, std::string_view key) {
  const Path path = path_of(kind, key);
  if (!is_there(path)) return std::nullopt;
  std::optional<std::string> content = read_entry(path);
  if (!content) fail("the plan cache entry {} is damaged; compile with --op_plugin to renew it", quote(path.native()));
  files_read_.push_back(path);
  return content;
}

void CacheStore::put(std::string_view kind, std::string_view key, std::string_view content) {
  const Path path = path_of(kind, key);
  if (is_there(path)) {
    const std::optional<std::string> stored = read_entry(path);
    if (stored == content) return;
    if (!stored) diagnostics_.warn("the plan cache entry {} is damaged, so omc writes it anew", quote(path.native()));
  }
  pending_.emplace_back(path, header_of(path, content).append(content));
}

void CacheStore::save() const {
  for (const auto& [path, bytes] : pending_) write_file(path, bytes);
}

}  // namespace omc::plan_cache
