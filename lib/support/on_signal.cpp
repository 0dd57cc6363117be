#include "support/on_signal.h"

#include <utility>

namespace omc {
namespace {

struct Actions {
  std::recursive_mutex lock;
  std::list<std::function<void()>> newest_first;
};

Actions& actions() {
  static auto* const all = new Actions;  // never destroyed: the signal thread outlives main
  return *all;
}

}  // namespace

OnSignal::OnSignal(std::function<void()> action) {
  const auto held = hold();
  place_ = actions().newest_first.insert(actions().newest_first.begin(), std::move(action));
}

OnSignal::~OnSignal() {
  const auto held = hold();
  actions().newest_first.erase(place_);
}

std::unique_lock<std::recursive_mutex> OnSignal::hold() { return std::unique_lock(actions().lock); }

void abandon_outputs() {
  actions().lock.lock();  // for good, so that no other thread starts something new or reports a killed child
  for (const std::function<void()>& action : actions().newest_first) action();
}

}  // namespace omc
