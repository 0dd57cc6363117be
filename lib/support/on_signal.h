#pragma once

#include <functional>
#include <list>
#include <mutex>

namespace omc {

// A signal ends the process without running destructors. For as long as an OnSignal lives, its action runs first, on
// the thread that clean_up_on_signals() starts. The newest action runs first.
class OnSignal {
 public:
  explicit OnSignal(std::function<void()> action);
  ~OnSignal();
  OnSignal(const OnSignal&) = delete;
  OnSignal& operator=(const OnSignal&) = delete;

  // No action runs while the result lives. Once the actions have begun, this never returns.
  static std::unique_lock<std::recursive_mutex> hold();

 private:
  std::list<std::function<void()>>::iterator place_;
};

// Runs all those actions, which remove every temporary file and new folder. It is for a process that is about to end
// without running destructors: afterwards no thread can open or commit an output.
void abandon_outputs();

}  // namespace omc
