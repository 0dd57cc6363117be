#include "support/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/ansicolor_sink.h>
#include <unistd.h>

#include <array>

#include "support/text.h"

namespace omc::log {
namespace {

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger created("omc", std::make_shared<spdlog::sinks::ansicolor_stderr_sink_mt>());
    created.set_pattern("omc: %^%l%$: %v");
    created.set_level(spdlog::level::warn);
    return created;
  }();
  return instance;
}

// A message may have several lines; nothing else in it acts on the terminal.
void write(spdlog::level::level_enum level, std::string_view message) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(message, '\n')) lines.push_back(printable(line));
  logger().log(level, spdlog::string_view_t(join(lines, "\n  ")));
}

}  // namespace

void set_level(Level level) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  logger().set_level(kLevels.at(static_cast<size_t>(level)));
}

void info(std::string_view message) { write(spdlog::level::info, message); }
void progress(std::string_view message) {
  if (logger().should_log(spdlog::level::warn)) std::fputs(("omc: " + printable(message) + "\n").c_str(), stderr);
}
void warning(std::string_view message) { write(spdlog::level::warn, message); }
void error(std::string_view message) { write(spdlog::level::err, message); }

Pass::~Pass() {
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start_;
  info(fmt::format("{}: {:.1f} ms", name_, took.count()));
}

void Progress::reach(uint64_t done) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_ || total_ == 0 || isatty(STDERR_FILENO) == 0) return;
  constexpr uint64_t kWidth = 30;
  done = std::min(done, total_);
  const std::string bar =
      fmt::format("\r{} [{:<{}}] {:3}%", name_, std::string(done * kWidth / total_, '#'), kWidth, done * 100 / total_);
  std::fputs(bar.c_str(), stderr);
  next_draw_ = now + std::chrono::milliseconds(100);
  drawn_ = true;
}

Progress::~Progress() {
  if (drawn_) std::fputs("\r\x1b[K", stderr);
}

}  // namespace omc::log
