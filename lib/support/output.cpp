#include "support/output.h"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <mutex>
#include <system_error>
#include <thread>

#include "support/error.h"
#include "support/on_signal.h"
#include "support/text.h"

namespace omc {
namespace {

namespace fs = std::filesystem;

// The temporary files that exist now. Holding the lock keeps a signal from ending the process.
struct Temporaries {
  std::recursive_mutex lock;
  std::set<Path> paths;
  std::vector<Path> folders;  // those made for outputs that are not committed yet, outermost first
  uint64_t count = 0;
};

Temporaries& temporaries() {
  static auto* const all = new Temporaries;  // never destroyed: the signal thread outlives main
  return *all;
}

void await_signal(sigset_t signals) {
  int received = 0;
  sigwait(&signals, &received);
  abandon_outputs();
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  raise(received);
}

// Takes `folders`, which are in the order in which they were made, off the list, and clears them.
void forget_folders(std::vector<Path>& folders) {
  const std::scoped_lock held(temporaries().lock);
  auto next = folders.begin();
  std::erase_if(temporaries().folders, [&](const Path& folder) {
    const bool is_next = next != folders.end() && *next == folder;
    if (is_next) ++next;
    return is_next;
  });
  folders.clear();
}

// The file that takes another's place is no more open to others than that was. Only root may give a file away, so the
// owner and even the group may stay those of the user.
void copy_permissions(const Path& from, int to) {
  struct stat old {};
  if (stat(from.c_str(), &old) != 0) return;
  [[maybe_unused]] const bool kept =
      fchown(to, old.st_uid, old.st_gid) == 0 || fchown(to, static_cast<uid_t>(-1), old.st_gid) == 0;
  fchmod(to, old.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
}

}  // namespace

void abandon_outputs() {
  OnSignal::run_all();
  Temporaries& all = temporaries();
  all.lock.lock();  // for good
  for (const Path& path : all.paths) unlink(path.c_str());
  for (auto folder = all.folders.rbegin(); folder != all.folders.rend(); ++folder) rmdir(folder->c_str());
}

OutputFile::OutputFile(Path destination) : shown_(std::move(destination)) {
  std::error_code ignored;
  const fs::file_status status = fs::status(shown_, ignored);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    fail("cannot write {}: it is {}", quote(shown_.native()),
         fs::is_directory(status) ? "a folder" : "no regular file");
  }
  destination_ = fs::exists(status) ? fs::canonical(shown_) : shown_;  // write through a link
  const std::scoped_lock held(temporaries().lock);
  while (stream_ == nullptr) {
    temporary_ = destination_.parent_path() / fmt::format(".omc-{}-{}.tmp", getpid(), temporaries().count++);
    // The file is listed before it exists, because listing it may run out of memory.
    const auto listed = temporaries().paths.insert(temporary_).first;
    stream_ = std::fopen(temporary_.c_str(), "wbxe");
    if (stream_ != nullptr) break;
    const int cause = errno;
    temporaries().paths.erase(listed);
    if (cause != EEXIST) fail("cannot write {}: {}", quote(shown_.native()), std::strerror(cause));
  }
  copy_permissions(destination_, fileno(stream_));
}

OutputFile::~OutputFile() {
  if (stream_ != nullptr) std::fclose(stream_);
  const std::scoped_lock held(temporaries().lock);
  if (temporaries().paths.erase(temporary_) != 0) unlink(temporary_.c_str());
}

void OutputFile::fail_with_errno() const { fail("cannot write {}: {}", quote(shown_.native()), std::strerror(errno)); }

void OutputFile::write(std::string_view bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) fail_with_errno();
}

void OutputFile::write(const Blob& blob) {
  blob.stream([&](std::string_view chunk) { write(chunk); });
}

const Path& OutputFile::close() {
  if (stream_ != nullptr && std::fclose(std::exchange(stream_, nullptr)) != 0) fail_with_errno();
  return temporary_;
}

Outputs::~Outputs() {
  files_.clear();
  for (auto folder = new_folders_.rbegin(); folder != new_folders_.rend(); ++folder) rmdir(folder->c_str());
  forget_folders(new_folders_);
}

void Outputs::make_folder(const Path& folder) {
  Path partial;
  for (const Path& part : folder) {
    partial /= part;
    std::error_code problem;
    const std::scoped_lock held(temporaries().lock);
    if (fs::create_directory(partial, problem)) new_folders_.push_back(temporaries().folders.emplace_back(partial));
    if (problem) fail("cannot create the folder {}: {}", quote(partial.native()), problem.message());
  }
}

void Outputs::protect(const Path& input) {
  std::error_code is_pipe;  // which has no such name, and cannot be replaced
  inputs_.insert(fs::weakly_canonical(fs::absolute(input), is_pipe));
}

OutputFile& Outputs::open(const Path& destination) {
  make_folder(destination.parent_path());
  const Path canonical = fs::weakly_canonical(fs::absolute(destination));
  if (inputs_.contains(canonical))
    fail("cannot write {}: it is an input; choose another name", quote(destination.native()));
  if (!destinations_.insert(canonical).second) fail("two outputs are named {}", quote(destination.native()));
  return *files_.emplace_back(std::make_unique<OutputFile>(destination));
}

void Outputs::add(const Path& destination, std::string_view bytes) {
  OutputFile& file = open(destination);
  file.write(bytes);
  file.close();
}

void Outputs::commit() {
  for (const auto& file : files_) file->close();
  const std::scoped_lock held(temporaries().lock);
  for (const auto& file : files_) {
    if (std::rename(file->temporary_.c_str(), file->destination_.c_str()) != 0) file->fail_with_errno();
    temporaries().paths.erase(file->temporary_);
  }
  forget_folders(new_folders_);
}

void write_file(const Path& destination, std::string_view bytes) {
  Outputs outputs;
  outputs.add(destination, bytes);
  outputs.commit();
}

void clean_up_on_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  // Each of these ends a process, and none means that it has crashed.
  for (const int number :
       {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU, SIGALRM, SIGVTALRM, SIGPROF, SIGUSR1, SIGUSR2, SIGIO, SIGPWR}) {
    struct sigaction current {};
    sigaction(number, nullptr, &current);
    if (current.sa_handler == SIG_DFL) sigaddset(&signals, number);  // nohup keeps its meaning
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  try {
    std::thread(await_signal, signals).detach();
  } catch (const std::system_error&) {
    fail("cannot start a thread: out of memory, or past the limit on processes");
  }
}

void print(std::string_view text) {
  if (text.empty()) return;
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  // A reader such as `head` has all that it wants. The command goes on, so that its exit status keeps its meaning.
  if (errno != EPIPE) fail("cannot write to standard output: {}", std::strerror(errno));
}

}  // namespace omc
