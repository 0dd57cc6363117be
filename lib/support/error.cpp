#include "support/error.h"

#include "support/text.h"

namespace omc {
namespace {
constexpr size_t kMostErrorsShown = 100;
}

Error::Error(const std::string& message) : std::runtime_error(message), messages_{message} {}

Error::Error(std::vector<std::string> messages)
    : std::runtime_error(join(messages, "\n")), messages_(std::move(messages)) {}

Error Error::within(std::string_view place) const {
  std::vector<std::string> placed = messages_;
  for (std::string& message : placed) message = fmt::format("{}: {}", place, message);
  return Error(std::move(placed));
}

void Diagnostics::add(const Error& error) {
  for (const std::string& message : error.messages()) add_error(message);
}

void Diagnostics::add_error(std::string message) {
  if (++error_count_ <= kMostErrorsShown) errors_.push_back(std::move(message));
}

std::vector<std::string> Diagnostics::take_errors() {
  if (error_count_ > errors_.size()) errors_.push_back(fmt::format("and {} more", error_count_ - errors_.size()));
  error_count_ = 0;
  return std::exchange(errors_, {});
}

void Diagnostics::throw_errors() {
  if (has_errors()) throw Error(take_errors());
}

}  // namespace omc
