#include "support/parallel.h"

#include <future>

namespace omc {

void run_both(const std::function<void()>& first, const std::function<void()>& second) {
  std::future<void> other = std::async(std::launch::async | std::launch::deferred, second);
  first();
  other.get();
}

void run_on_halves(size_t count, const std::function<void(size_t, size_t)>& job) {
  run_both([&] { job(0, count / 2); }, [&] { job(count / 2, count); });
}

}  // namespace omc
