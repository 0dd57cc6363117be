#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "support/input.h"
#include "support/on_signal.h"

namespace omc::atc {

// The file that a shell would run for this word: a word without a slash is looked up in PATH. Throws Error.
Path find_program(const Path& word);

// A running program. atc starts many processes of its own, so it gets a process group, and the whole group ends when
// this object is destroyed or a signal ends omc.
class Process {
 public:
  // No shell reads the arguments. The program reads nothing, and both its outputs go to the file `log`.
  Process(const Path& program, std::vector<std::string> arguments, const Path& log);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  struct Ending {
    bool succeeded = false;
    std::string how;  // such as "exited with status 255"
  };
  // Nothing while it runs.
  std::optional<Ending> ending() const;

 private:
  void stop() const;

  pid_t id_ = 0;
  std::optional<OnSignal> on_signal_;
};

// Sleeps between two looks at running processes.
void pause_briefly();

}  // namespace omc::atc
