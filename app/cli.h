#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/error.h"
#include "support/input.h"
#include "support/output.h"

namespace CLI {
class App;
}

namespace omc::app {

enum class Exit : uint8_t { Done = 0, Found = 1, Refused = 2, Unjudged = 3 };

// Declares one command's arguments. Names are spelled with `_`; `-` is accepted too. It keeps CLI11, which is slow to
// compile, in one file.
class Flags {
 public:
  explicit Flags(CLI::App& app) : app_(app) {}

  // Positional arguments are required.
  void positional(const std::string& name, Path& into, const std::string& help);
  void positionals(const std::string& name, std::vector<Path>& into, const std::string& help);

  // `--name=VALUE`. An Error from `take` is shown with the flag's name.
  using Take = std::function<void(const std::string&)>;
  enum class Use : uint8_t { Optional, Required, Repeated, Hidden };
  void option(const std::string& name, const std::string& value, const std::string& help, Take take,
              Use use = Use::Optional);
  // `--name`, or `--name=true|false|1|0`. Without a `help` it is hidden.
  void toggle(const std::string& name, const std::string& help, std::function<void(bool)> take);

  // The last value that the command line gives to `--name`, if any. Takers may ask too, whatever the flags' order.
  std::optional<std::string> given(const std::string& name) const;

  // Takers for the usual kinds of value.
  template <typename T>
  static Take store(T& into) {
    return [&into](const std::string& text) { into = text; };
  }
  template <typename T>
  static Take append(std::vector<T>& into) {
    return [&into](const std::string& text) { into.emplace_back(text); };
  }
  template <typename T>
  static Take integer(T& into, uint64_t least, uint64_t most) {
    return [&into, least, most](const std::string& text) { into = integer_between(text, least, most); };
  }
  // Bytes, as `4096`, `2GiB` or `1.5 GB`.
  static Take size(std::optional<uint64_t>& into);
  static std::function<void(bool)> set(bool& into) {
    return [&into](bool on) { into = on; };
  }

  static uint64_t integer_between(const std::string& text, uint64_t least, uint64_t most);
  // The position of `text` among `choices`.
  static size_t choice(const std::string& text, const std::vector<std::string>& choices);

 private:
  CLI::App& app_;
};

// One per file in app/. The diagnostics' warnings are printed however the command ends.
class Command {
 public:
  struct About {
    std::string name;  // empty for atc's spelling, which has no command word
    std::string summary;
    std::string example;
  };

  virtual ~Command() = default;
  virtual About about() const = 0;
  virtual void declare(Flags& flags) = 0;
  virtual Exit run(Diagnostics& diagnostics) = 0;
};

// Under --warnings_as_errors, throws an Error if there is a warning.
void refuse_warnings(const Diagnostics& diagnostics);
// Commits the files unless refuse_warnings() throws. So a command must have given all its warnings by then.
void commit(Outputs& outputs, const Diagnostics& diagnostics);

// Parses the arguments and runs the command that they name.
Exit dispatch(const std::vector<std::unique_ptr<Command>>& commands, std::vector<std::string> arguments,
              Diagnostics& diagnostics);

}  // namespace omc::app
