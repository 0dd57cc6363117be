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
  pthread_t thread = pthread_self();
  sigjmp_buf way_back{};
  std::atomic<int> signal = 0;
};

std::atomic<Call*> running = nullptr;

// What the process says if it has to end at once. It is kept off the heap, which the plugin may damage.
class LastWords {
 public:
  void begin(std::string_view culprit, Role role) {
    size_ = 0;
    status_ = role == Role::HostKernel ? 1 : 2;
    add("omc: error: ");
    add(culprit);
  }

  // These two use only what a signal handler may.
  void add(std::string_view part) { size_ += part.copy(text_.data() + size_, text_.size() - size_); }
  [[noreturn]] void say_and_end() const {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text_.data(), size_);
    _exit(status_);
  }

 private:
  std::array<char, 4096> text_{};
  size_t size_ = 0;
  int status_ = 0;
};

LastWords last_words;

// Does nothing unless a plugin is running. It uses only what a signal handler may.
void leave_plugin(int signal) {
  Call* const call = running;
  if (call == nullptr) return;
  if (call->signal.exchange(signal) != 0) pause();  // another thread was first, and ends the process
  last_words.add(deed_of(signal));
  if (pthread_equal(call->thread, pthread_self()) != 0) siglongjmp(call->way_back, 1);
  // The plugin's other threads still use the frames that a jump would give up. No output is open yet.
  last_words.add(", on a thread of its own\n");
  last_words.say_and_end();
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

// A plugin that has crashed may have left the process damaged. This makes sure that the crash is reported even so.
void expect_damage() {
  last_words.add(", and has damaged omc's memory\n");
  for (const int signal : kSignals) std::signal(signal, [](int) { last_words.say_and_end(); });
  // The plugin's destructors may crash too, so the process ends without running any.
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
  last_words.begin(culprit, role);
  Call call;
  {
    const Handlers handlers(call);
    if (sigsetjmp(call.way_back, 1) == 0) return code();
  }
  expect_damage();
  throw Crash(culprit + std::string(deed_of(call.signal)));
}

}  // namespace omc::plugin
