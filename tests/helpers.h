#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace omc::test {

// A fresh folder that is removed with everything in it.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }
  std::filesystem::path write(std::string_view name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

// The text of the omc::Error that `action` throws, or "no error".
std::string error_of(const std::function<void()>& action);

}  // namespace omc::test
