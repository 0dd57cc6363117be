#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

// Everything here goes to standard error.
namespace omc::log {

enum class Level : uint8_t { Debug, Info, Warning, Error };

void set_level(Level level);
void info(std::string_view message);
// Tells of a step of work that takes minutes. It shows wherever warnings do, also in a build's log.
void progress(std::string_view message);
void warning(std::string_view message);
void error(std::string_view message);

// Logs, at the info level, how long its scope took.
class Pass {
 public:
  explicit Pass(std::string_view name) : name_(name) {}
  ~Pass();
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;

 private:
  std::string_view name_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// A progress bar. It shows only on a terminal, and only once the work has proved slow.
class Progress {
 public:
  Progress(std::string_view name, uint64_t total) : name_(name), total_(total) {}
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void reach(uint64_t done);

 private:
  std::string_view name_;
  uint64_t total_;
  std::chrono::steady_clock::time_point next_draw_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(400);
  bool drawn_ = false;
};

}  // namespace omc::log
