#include "atc/runner.h"

#include <algorithm>
#include <list>
#include <utility>

#include "atc/process.h"
#include "support/digest.h"
#include "support/log.h"
#include "support/output.h"
#include "support/text.h"
#include "target/soc.h"
#include "verify/verify.h"

namespace omc::atc {
namespace {

namespace fs = std::filesystem;

// Part of every key, so that versions of the format can share a folder.
constexpr std::string_view kCacheFormat = "omc atc cache 1";
// atc prints its errors last, and with --log=debug it can print gigabytes before them.
constexpr uint64_t kLogBytesShown = 8 << 10;

Options with_program_found(Options options) {
  options.program = within("--atc", [&] { return find_program(options.program); });
  return options;
}

std::vector<std::string> as_arguments(const FlagValues& flags) {
  std::vector<std::string> arguments;
  for (const auto& [name, value] : flags) arguments.push_back(fmt::format("--{}={}", name, value));
  return arguments;
}

// The value of a flag that omc does not know counts as an input if there is such a file.
bool names_input(std::string_view name, const std::string& value) {
  const Flag* flag = find_flag(name);
  std::error_code absent;
  return flag == nullptr ? fs::is_regular_file(value, absent)
                         : flag->value == Value::Input && fs::exists(value, absent);
}

// Lines to add to a message; empty if atc printed nothing.
std::string what_atc_said(const Path& log) {
  const InputFile file(log);
  const uint64_t skipped = file.size() - std::min(file.size(), kLogBytesShown);
  std::string text = file.read(skipped, file.size() - skipped);
  if (skipped > 0) text.erase(0, text.find('\n') + 1);
  std::string lines;
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).empty()) lines += fmt::format("\n| {}", trim(line));
  }
  return lines.empty() ? "" : (skipped > 0 ? "\nthe end of what atc printed:" : "\natc printed:") + lines;
}

// `said` is from what_atc_said().
[[noreturn]] void fail_job(const Job& job, std::string_view problem, std::string_view said) {
  fail("{}: {}{}{}{}", job.title, problem, said, job.contents.empty() ? "" : "\n", job.contents);
}

void check_result(const Job& job, const Path& folder, std::string_view said) {
  try {
    job.check(folder);
  } catch (const Error& error) {
    fail_job(job, "omc cannot use what atc left: " + join(error.messages(), "\n"), said);
  }
}

// Writes the job's new files into `folder`, and returns atc's arguments.
std::vector<std::string> prepare(const Job& job, const Path& folder, const Path& result) {
  Outputs files;
  for (const auto& [name, parts] : job.new_files) {
    OutputFile& file = files.open(folder / name);
    for (const Blob& part : parts) file.write(part);
  }
  files.commit();
  fs::create_directory(result);
  FlagValues flags = job.flags;
  if (!job.new_files.empty()) flags["model"] = folder / kModelFile;
  flags["output"] = job.output.empty() ? result : result / job.output;
  return as_arguments(flags);
}

}  // namespace

struct Runner::Running {
  Running(const Path& program, const Job& job, const Path& folder)
      : job(job), folder(folder), process(program, prepare(job, folder, result()), log()) {}

  Path result() const { return folder / "result"; }
  Path log() const { return folder / "log"; }

  // False while atc runs. Throws an Error if it has failed.
  bool has_succeeded() const {
    const std::optional<Process::Ending> ending = process.ending();
    if (!ending) return false;
    const std::string said = what_atc_said(log());
    if (!ending->succeeded) fail_job(job, "atc " + ending->how, said);
    check_result(job, result(), said);
    if (!said.empty()) log::info(job.title + ":" + said);
    log::progress(fmt::format("atc has compiled {}", job.title));
    for (const auto& [name, parts] : job.new_files) fs::remove(folder / name);  // they hold a copy of the weights
    return true;
  }

  const Job& job;
  Path folder;
  Process process;
};

Runner::Runner(Options options)
    : options_(with_program_found(std::move(options))), scratch_(fs::temp_directory_path()), inputs_{options_.program} {
  if (!options_.cache) return;
  cache_.emplace(*options_.cache);
  build_ = digest_of_build(options_.program);
}

// Files count by their contents and not by their paths, so the cache serves a copy of the project too.
std::string Runner::key_of(const Job& job) const {
  std::string key;
  const auto add = [&](std::string_view text) { key += fmt::format("{} {}\n", text.size(), text); };
  add(kCacheFormat);
  add(build_);
  add(job.output);
  for (const auto& [name, value] : job.flags) {
    const Flag* flag = find_flag(name);
    if (flag != nullptr && flag->value == Value::Sideline) continue;
    add(name);
    add(names_input(name, value) ? digest_at(value) : value);
  }
  for (const auto& [name, parts] : job.new_files) {
    add(name);
    for (const Blob& part : parts) add(sha256(part));
  }
  for (const Path& file : job.also_reads) add(digest_at(file));
  return sha256(key);
}

Path Runner::new_folder() {
  Path folder = scratch_.path() / std::to_string(++folder_count_);
  fs::create_directory(folder);
  return folder;
}

std::vector<Path> Runner::run(const std::vector<Job>& jobs, Diagnostics& diagnostics) {
  std::vector<Path> results(jobs.size());
  std::vector<std::string> keys(jobs.size());
  std::vector<size_t> wanted;
  for (size_t at = 0; at < jobs.size(); ++at) {
    const Job& job = jobs[at];
    inputs_.insert(inputs_.end(), job.also_reads.begin(), job.also_reads.end());
    for (const auto& [name, value] : job.flags) {
      if (!names_input(name, value)) continue;
      for (const Path& file : files_at(value)) inputs_.push_back(file);
    }
    if (cache_ && job.not_cached_because.empty()) keys[at] = key_of(job);
    if (cache_ && keys[at].empty()) diagnostics.warn("{} is not cached: {}", job.title, job.not_cached_because);
    if (const std::optional<Path> cached =
            cache_ && !keys[at].empty() ? cache_->find(keys[at], diagnostics) : std::nullopt) {
      check_result(job, *cached, fmt::format("\nit is from the cache entry {}", quote(cached->parent_path().native())));
      log::progress(fmt::format("the cache has {}", job.title));
      results[at] = *cached;
    } else {
      wanted.push_back(at);
    }
  }
  compile(jobs, wanted, results);
  for (const size_t at : wanted) {
    if (!cache_ || keys[at].empty()) continue;
    // atc runs for minutes, and nobody can tell whether it read a file before or after an edit.
    if (key_of(jobs[at]) == keys[at]) {
      cache_->store(keys[at], results[at]);
    } else {
      diagnostics.warn("{} is not cached: one of its files changed while atc ran", jobs[at].title);
    }
  }
  for (const Path& folder : results) {
    for (const Path& file : files_at(folder)) results_.push_back(file);
  }
  return results;
}

void Runner::compile(const std::vector<Job>& jobs, const std::vector<size_t>& wanted, std::vector<Path>& results) {
  std::list<Running> running;
  for (auto next = wanted.begin(); next != wanted.end() || !running.empty();) {
    if (next != wanted.end() && running.size() < options_.jobs) {
      log::progress(fmt::format("atc is compiling {}", jobs[*next].title));
      results[*next] = running.emplace_back(options_.program, jobs[*next], new_folder()).result();
      ++next;
    } else if (running.remove_if([](const Running& run) { return run.has_succeeded(); }) == 0) {
      pause_briefly();
    }
  }
}

std::string Runner::run_as_typed() {
  const Path log = new_folder() / "log";
  const Process process(options_.program, as_arguments(options_.flags), log);
  for (;; pause_briefly()) {
    const std::optional<Process::Ending> ending = process.ending();
    if (!ending) continue;
    if (!ending->succeeded) fail("atc {}{}", ending->how, what_atc_said(log));
    return Blob::whole_file(log).read();
  }
}

void Runner::correct_files_read(std::vector<Path>& files) const {
  std::erase_if(files, [&](const Path& file) { return std::count(results_.begin(), results_.end(), file) != 0; });
  for (const Path& input : inputs_) {
    if (std::find(files.begin(), files.end(), input) == files.end()) files.push_back(input);
  }
}

om::File read_result(const Path& path, std::string_view soc_version) {
  if (!fs::exists(path)) fail("it wrote no {}", quote(path.filename().native()));
  om::File file = om::read_om(path);
  // Only atc knows which names mean one chip, unless omc's table has both.
  const std::string& chip = file.models.front().soc_version;
  if (find_soc(chip) != nullptr && find_soc(soc_version) != nullptr && !same_soc(chip, soc_version)) {
    fail("its kernels are for the {}, and not for the {}", chip, soc_version);
  }
  const verify::Verdict verdict = verify::verify(file, {.require_kernels = true});
  if (!verdict.findings.empty()) fail("it does not pass verification: {}", verdict.findings.front().message);
  return file;
}

}  // namespace omc::atc
