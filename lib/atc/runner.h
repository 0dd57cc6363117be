#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "atc/cache.h"
#include "atc/flags.h"
#include "atc/scratch.h"
#include "om/file.h"
#include "support/blob.h"
#include "support/error.h"

namespace omc::atc {

struct Options {
  Path program;
  std::optional<Path> cache;
  uint32_t jobs = 1;
  FlagValues flags;  // those of atc's flags that the user gave
};

// Files by name. Each is a list of parts, so that weights need not be in memory.
using NewFiles = std::map<std::string, std::vector<Blob>>;
// The one among a job's new files that atc gets as --model.
constexpr std::string_view kModelFile = "piece.onnx";

// One run of atc.
struct Job {
  std::string title;     // such as "piece 1 of 3"
  std::string contents;  // a line that is added to an error
  FlagValues flags;
  NewFiles new_files;
  std::vector<Path> also_reads;    // what atc reads although no flag names it
  std::string not_cached_because;  // set if omc cannot list all of that
  std::string output;              // the name that atc gets as --output inside the job's folder; empty: that folder
  // Gets the folder with atc's files, and throws an Error if they are wrong.
  std::function<void(const Path&)> check;
};

// Runs atc. What atc writes lasts as long as the Runner.
class Runner {
 public:
  explicit Runner(Options options);

  const FlagValues& flags() const { return options_.flags; }

  // Returns the folder of each job's result. The first failure stops the other jobs, and then nothing is cached.
  std::vector<Path> run(const std::vector<Job>& jobs, Diagnostics& diagnostics);
  // Runs atc with the user's flags as they are, for a mode that makes no .om. Returns what it printed.
  std::string run_as_typed();

  // Turns the files that a compile has read into those that it depends on: atc's results go, and what they were made
  // from comes in.
  void correct_files_read(std::vector<Path>& files) const;

 private:
  struct Running;

  std::string key_of(const Job& job) const;
  Path new_folder();
  void compile(const std::vector<Job>& jobs, const std::vector<size_t>& wanted, std::vector<Path>& results);

  Options options_;
  ScratchFolder scratch_;
  std::optional<Cache> cache_;
  std::string build_;  // its digest, if there is a cache
  size_t folder_count_ = 0;
  std::vector<Path> inputs_;
  std::vector<Path> results_;
};

// Reads a file that atc has left. Fails unless it is an .om for this chip, with its kernels, in which verify finds no
// fault.
om::File read_result(const Path& path, std::string_view soc_version);

}  // namespace omc::atc
