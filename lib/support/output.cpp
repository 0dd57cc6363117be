#include "support/output.h"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>

#include "support/error.h"
#include "support/text.h"

namespace omc {
namespace {

namespace fs = std::filesystem;

void await_signal(sigset_t signals) {
  int received = 0;
  sigwait(&signals, &received);
  abandon_outputs();
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  raise(received);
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

Provisional::~Provisional() { remove(); }

void Provisional::remove() {
  const auto held = OnSignal::hold();
  if (!path.empty()) std::remove(path.c_str());
  path.clear();
}

OutputFile::OutputFile(Path destination) : shown_(std::move(destination)) {
  std::error_code ignored;
  const fs::file_status status = fs::status(shown_, ignored);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    fail("cannot write {}: it is {}", quote(shown_.native()),
         fs::is_directory(status) ? "a folder" : "no regular file");
  }
  destination_ = fs::exists(status) ? fs::canonical(shown_) : shown_;  // write through a link
  const auto held = OnSignal::hold();
  static uint64_t count = 0;
  Path name;
  while (stream_ == nullptr) {
    name = destination_.parent_path() / fmt::format(".omc-{}-{}.tmp", getpid(), count++);
    stream_ = std::fopen(name.c_str(), "wbxe");
    if (stream_ == nullptr && errno != EEXIST) fail_with_errno();
  }
  temporary_.path = std::move(name);  // a copy might run out of memory, and leave the file behind
  copy_permissions(destination_, fileno(stream_));
}

OutputFile::~OutputFile() {
  if (stream_ != nullptr) std::fclose(stream_);
}

void OutputFile::fail_with_errno() const { fail("cannot write {}: {}", quote(shown_.native()), std::strerror(errno)); }

void OutputFile::write(std::string_view bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) fail_with_errno();
}

void OutputFile::write(const Blob& blob) {
  blob.stream([&](std::string_view chunk) { write(chunk); });
}

void OutputFile::seek(uint64_t offset) {
  if (fseeko(stream_, static_cast<off_t>(offset), SEEK_SET) != 0) fail_with_errno();
}

const Path& OutputFile::close() {
  if (stream_ != nullptr && std::fclose(std::exchange(stream_, nullptr)) != 0) fail_with_errno();
  return temporary_.path;
}

Outputs::~Outputs() {
  files_.clear();
  while (!new_folders_.empty()) new_folders_.pop_back();
}

void Outputs::make_folder(const Path& folder) {
  Path partial;
  for (const Path& part : folder) {
    partial /= part;
    std::error_code problem;
    const auto held = OnSignal::hold();
    if (fs::create_directory(partial, problem)) new_folders_.emplace_back().path = partial;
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
  const auto held = OnSignal::hold();
  for (const auto& file : files_) {
    if (std::rename(file->temporary_.path.c_str(), file->destination_.c_str()) != 0) file->fail_with_errno();
    file->temporary_.path.clear();
  }
  for (Provisional& folder : new_folders_) folder.path.clear();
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
