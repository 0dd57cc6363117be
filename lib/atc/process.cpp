#include "atc/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "support/error.h"
#include "support/text.h"

namespace omc::atc {
namespace {

constexpr auto kTimeToTidyUp = std::chrono::seconds(2);  // between SIGTERM and SIGKILL

bool is_program(const Path& path) {
  std::error_code absent;
  return std::filesystem::is_regular_file(path, absent) && access(path.c_str(), X_OK) == 0;
}

// Returns 0 or an error number.
int spawn(pid_t& id, const std::vector<char*>& words, const Path& log) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  // omc blocks some signals and ignores others, and a child would inherit that.
  sigset_t none;
  sigset_t all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t settings;
  posix_spawnattr_init(&settings);
  posix_spawnattr_setsigmask(&settings, &none);
  posix_spawnattr_setsigdefault(&settings, &all);
  posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  const int problem = posix_spawn(&id, words[0], &files, &settings, words.data(), environ);
  posix_spawnattr_destroy(&settings);
  posix_spawn_file_actions_destroy(&files);
  return problem;
}

}  // namespace

Path find_program(const Path& word) {
  if (word.has_parent_path()) {
    if (!is_program(word)) fail("{} is no file that can be run", quote(word.native()));
    return word;
  }
  const char* folders = std::getenv("PATH");
  for (const std::string_view folder : split(folders != nullptr ? folders : "", ':')) {
    if (Path path = Path(folder.empty() ? "." : folder) / word; is_program(path)) return path;
  }
  fail("there is no program {} in PATH; give its path, or source CANN's set_env.sh", quote(word.native()));
}

Process::Process(const Path& program, std::vector<std::string> arguments, const Path& log) {
  arguments.insert(arguments.begin(), program.native());
  std::vector<char*> words(arguments.size() + 1);
  for (size_t at = 0; at < arguments.size(); ++at) words[at] = arguments[at].data();
  std::signal(SIGCHLD, SIG_DFL);  // if omc's parent had it ignored, the exit status would be lost
  const auto held = OnSignal::hold();
  if (const int problem = spawn(id_, words, log)) {
    fail("cannot run {}: {}", quote(program.native()), std::strerror(problem));
  }
  on_signal_.emplace([this] { stop(); });
}

Process::~Process() {
  const auto held = OnSignal::hold();
  on_signal_.reset();
  stop();
}

// The child is left uncollected until stop(), so that no other process can get its id before the group is ended.
std::optional<Process::Ending> Process::ending() const {
  const auto held = OnSignal::hold();
  siginfo_t info{};
  waitid(P_PID, static_cast<id_t>(id_), &info, WEXITED | WNOHANG | WNOWAIT);
  if (info.si_pid == 0) return std::nullopt;
  if (info.si_code == CLD_EXITED)
    return Ending{info.si_status == 0, fmt::format("exited with status {}", info.si_status)};
  return Ending{false, fmt::format("was ended by signal {} ({})", info.si_status, strsignal(info.si_status))};
}

void Process::stop() const {
  kill(-id_, SIGTERM);
  const auto deadline = std::chrono::steady_clock::now() + kTimeToTidyUp;
  while (!ending() && std::chrono::steady_clock::now() < deadline) pause_briefly();
  kill(-id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

void pause_briefly() { std::this_thread::sleep_for(std::chrono::milliseconds(10)); }

}  // namespace omc::atc
