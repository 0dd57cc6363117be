#pragma once

#include <cstdio>
#include <list>
#include <memory>
#include <set>
#include <string_view>
#include <vector>

#include "support/blob.h"
#include "support/on_signal.h"

namespace omc {

// A file or an empty folder that is removed again, also if a signal ends the process, unless `path` is cleared first.
// Change `path` only under OnSignal::hold().
class Provisional {
 public:
  ~Provisional();

  Path path;

 private:
  void remove();

  OnSignal on_signal_{[this] { remove(); }};
};

// A file being written under a temporary name beside its destination.
class OutputFile {
 public:
  explicit OutputFile(Path destination);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::string_view bytes);
  void write(const Blob& blob);
  // Writing goes on at this offset, which may lie past the end.
  void seek(uint64_t offset);
  // Ends writing; a full disk shows here at the latest. Returns the temporary path, for reading the file back.
  const Path& close();

 private:
  friend class Outputs;
  [[noreturn]] void fail_with_errno() const;

  Path shown_;
  Path destination_;
  Provisional temporary_;
  std::FILE* stream_ = nullptr;
};

// All the files that one command writes. None appears before commit(), each appears whole, and without a commit
// nothing is left, not even the folders made for them.
class Outputs {
 public:
  Outputs() = default;
  ~Outputs();
  Outputs(const Outputs&) = delete;
  Outputs& operator=(const Outputs&) = delete;

  // Files opened from now on must not replace this one.
  void protect(const Path& input);
  // Fails if the destination is protected, or already among the outputs.
  OutputFile& open(const Path& destination);
  void add(const Path& destination, std::string_view bytes);
  void commit();

 private:
  void make_folder(const Path& folder);

  std::vector<std::unique_ptr<OutputFile>> files_;
  std::list<Provisional> new_folders_;  // in the order in which they were made
  std::set<Path> inputs_;               // these two are canonical
  std::set<Path> destinations_;
};

// Replaces one file atomically.
void write_file(const Path& destination, std::string_view bytes);

// From now on the signals that ask a process to end, such as SIGINT, first remove temporary files. A closed pipe or
// a file size limit is an ordinary write error. Call it before any thread starts.
void clean_up_on_signals();

// Writes to standard output, or fails.
void print(std::string_view text);

}  // namespace omc
