// A fault signal or a call of exit jumps back into run_guarded(), past the plugin's frames. Costs some thirty system
// calls per call. Weakness: nothing in a process can notice _exit, or memory that a plugin overwrites in silence.
#include "plugin/guard.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

namespace omc::plugin {
namespace {

constexpr std::array kSignals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
// In place of a signal.
constexpr int kExit = -1;
// The handler needs a stack of its own, since the fault may be that the usual one is full.
constexpr size_t kHandlerStackBytes = size_t{1} << 18;

std::string_view deed_of(int signal) {
  switch (signal) {
    case kExit: return " calls exit";
    case SIGABRT: return " aborts";
    case SIGFPE: return " crashes on an arithmetic fault";
    case SIGILL:
    case SIGTRAP: return " crashes on a trap or an illegal instruction";
    default: return " crashes on a bad address";
  }
}

// One call into a plugin.
struct Call {
  const std::string& culprit;
  Role role;
  pthread_t thread = pthread_self();
  sigjmp_buf way_back{};
  std::atomic<int> signal = 0;
};

std::atomic<Call*> running = nullptr;

// Does nothing unless a plugin is running. It uses only what a signal handler may.
void leave_plugin(int signal) {
  Call* const call = running;
  if (call == nullptr) return;
  if (call->signal.exchange(signal) != 0) pause();  // another thread was first, and ends the process
  if (pthread_equal(call->thread, pthread_self()) != 0) siglongjmp(call->way_back, 1);
  // The plugin's other threads still use the frames that a jump would give up. No output is open yet.
  const std::array<std::string_view, 4> parts{"omc: error: ", call->culprit, deed_of(signal),
                                              ", on a thread of its own\n"};
  for (const std::string_view part : parts) {
    if (write(STDERR_FILENO, part.data(), part.size()) < 0) break;
  }
  _exit(call->role == Role::HostKernel ? 1 : 2);
}

void on_exit_call() { leave_plugin(kExit); }

// exit() destroys its thread's own objects before any static one, so omc is still whole when this notices it.
struct ExitWatch {
  ~ExitWatch() { on_exit_call(); }
};

void watch_exits() {
  thread_local const ExitWatch watch;
  // These two are for the plugin's own threads, and for quick_exit.
  [[maybe_unused]] static const int registered = std::atexit(on_exit_call) + std::at_quick_exit(on_exit_call);
}

// The destructors of a plugin that has crashed may crash too, so the process then ends without running any.
void skip_destructors() {
  on_exit(
      [](int status, void*) {
        std::fflush(nullptr);
        _exit(status);
      },
      nullptr);
}

// Takes the fault signals for as long as it lives.
class Handlers {
 public:
  explicit Handlers(Call& call) {
    static std::vector<char> memory(kHandlerStackBytes);
    const stack_t stack{.ss_sp = memory.data(), .ss_flags = 0, .ss_size = memory.size()};
    sigaltstack(&stack, &earlier_stack_);
    running = &call;
    struct sigaction action {};
    action.sa_handler = leave_plugin;
    action.sa_flags = SA_ONSTACK;
    for (size_t at = 0; at < kSignals.size(); ++at) sigaction(kSignals[at], &action, &earlier_[at]);
  }
  ~Handlers() {
    for (size_t at = 0; at < kSignals.size(); ++at) sigaction(kSignals[at], &earlier_[at], nullptr);
    running = nullptr;
    sigaltstack(&earlier_stack_, nullptr);
  }
  Handlers(const Handlers&) = delete;
  Handlers& operator=(const Handlers&) = delete;

 private:
  std::array<struct sigaction, kSignals.size()> earlier_{};
  stack_t earlier_stack_{};
};

// Comes back to the working directory, so that a plugin's chdir moves none of omc's files.
class KeptDirectory {
 public:
  KeptDirectory() = default;
  ~KeptDirectory() {
    [[maybe_unused]] const int failed = fchdir(descriptor_);  // only if omc could not use that folder anyway
    close(descriptor_);
  }
  KeptDirectory(const KeptDirectory&) = delete;
  KeptDirectory& operator=(const KeptDirectory&) = delete;

 private:
  int descriptor_ = open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
};

// Sends what is printed to standard error for as long as it lives.
class DivertedOutput {
 public:
  DivertedOutput() { point_output_at(STDERR_FILENO); }
  ~DivertedOutput() {
    point_output_at(original_);
    close(original_);
  }
  DivertedOutput(const DivertedOutput&) = delete;
  DivertedOutput& operator=(const DivertedOutput&) = delete;

 private:
  static void point_output_at(int descriptor) {
    std::fflush(stdout);
    dup2(descriptor, STDOUT_FILENO);
  }

  int original_ = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
};

}  // namespace

void run_guarded(const std::string& culprit, Role role, const std::function<void()>& code) {
  // Handlers and the working directory belong to the whole process.
  static std::mutex one_at_a_time;
  const std::scoped_lock held(one_at_a_time);
  watch_exits();
  const KeptDirectory directory;
  std::optional<DivertedOutput> output;
  if (role == Role::Operator) output.emplace();
  Call call{culprit, role};
  const Handlers handlers(call);
  if (sigsetjmp(call.way_back, 1) == 0) return code();
  running = nullptr;
  skip_destructors();
  throw Crash(culprit + std::string(deed_of(call.signal)));
}

}  // namespace omc::plugin
