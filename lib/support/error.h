#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace omc {

// Input or usage that omc refuses: exit status 2. Holds one message for each independent cause.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message);
  explicit Error(std::vector<std::string> messages);

  const std::vector<std::string>& messages() const { return messages_; }
  // The same error with "`place`: " before each message.
  Error within(std::string_view place) const;

 private:
  std::vector<std::string> messages_;
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

// Returns what `job` does, and puts "`place`: " before each message of its Error. Putting a place into words takes
// time, so a loop over all nodes or tasks catches the Error itself.
template <typename Job>
auto within(std::string_view place, const Job& job) try {
  return job();
} catch (const Error& error) {
  throw error.within(place);
}

// Collects warnings, and errors that do not depend on one another, so that one run shows them all.
class Diagnostics {
 public:
  template <typename... Args>
  void error(fmt::format_string<Args...> format, Args&&... args) {
    add_error(fmt::format(format, std::forward<Args>(args)...));
  }
  template <typename... Args>
  void warn(fmt::format_string<Args...> format, Args&&... args) {
    warnings_.push_back(fmt::format(format, std::forward<Args>(args)...));
  }
  void add(const Error& error);
  // Like within(), but collects the Error, so that the caller goes on.
  template <typename Job>
  void attempt(std::string_view place, const Job& job) try {
    job();
  } catch (const Error& error) {
    add(error.within(place));
  }

  bool has_errors() const { return error_count_ > 0; }
  // Returns the errors collected so far, and forgets them.
  std::vector<std::string> take_errors();
  // Throws those, if there are any, as one Error.
  void throw_errors();
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void add_error(std::string message);

  std::vector<std::string> errors_;
  size_t error_count_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace omc
