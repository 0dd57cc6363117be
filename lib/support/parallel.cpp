#include "support/parallel.h"

#include <future>

namespace omc {

void run_both(const std::function<void()>& first, const std::function<void()>& second) {
  std::future<void> other = std::async(std::launch::async | std::launch::deferred, second);
  first();
  other.get();
}

}  // namespace omc
