#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/survey.h"
#include "om/file.h"
#include "target/cann.h"

namespace omc::verify {

enum class Check : uint8_t {
  Loader,      // what the loader would reject
  Kernels,     // a binary is missing
  Args,        // an args table disagrees with the ops
  Graph,       // the ops contradict one another, or their tasks
  Events,      // a record and a wait may pair wrongly, or not at all
  Deadlock,    // a wait never ends
  Cores,       // kernels that wait for all their blocks may each hold a part of the cores
  Join,        // a stream may outlast END_GRAPH
  Dependency,  // a task may start before one that it needs has ended
  Memory,      // two live buffers share bytes, or one lies where it must not
  Collective,  // the ranks disagree on the collectives of a group
  Budget,      // it takes more time, streams, events or memory than the user allows
};

// "loader", "dependency" and so on.
std::string_view name_of(Check check);

// All its text is safe to print, except `tensors`, which are as in the file.
struct Finding {
  Check check = Check::Loader;
  std::string message;
  std::string fix;  // may be empty
  std::vector<om::TaskId> tasks;
  std::vector<std::string> tensors;
  std::optional<analysis::ByteRange> bytes;
  std::string path;  // the gear and the branches in which it was found, if the model has any. `message` names them too
  std::vector<size_t> ranks;  // in a finding across ranks, the rank of each of `tasks`
};

struct Verdict {
  std::vector<Finding> findings;  // at most kFindingsPerCheck of each kind
  size_t omitted = 0;             // findings beyond those
  std::vector<std::string> notes;
  std::vector<std::string> unchecked;  // what the file holds that could not be judged
  size_t gears = 0;
  size_t conditions = 0;  // that pick a branch at run time, over all gears

  static constexpr size_t kFindingsPerCheck = 20;
  // Whether the file is proven, or its only fault is one that compiling it again mends. omc 0.1.0 wrote such files.
  bool can_be_compiled() const;
  bool proven() const { return findings.empty() && unchecked.empty(); }
};

struct VerifyOptions {
  bool require_kernels = false;      // unlinked kernels are a finding, not a note
  std::optional<Cann> cann_version;  // a form that this version lacks is a finding
  bool beside_other_ranks = false;   // verify_ranks() judges whom its HCCL tasks wait for, so they count as kernels
  bool weight_files = false;         // reads the external weights, and holds each against its name
  bool notes = true;                 // false: the notes that take long to find may be left out
};

// Proves that the first model loads and that no run of its task list, in any gear and through any branches, can
// deadlock or race, or says why not. Near-linear in the file. Throws an Error only beyond the limits.
Verdict verify(const om::File& file, VerifyOptions options = {});
// The same, for a caller that has analysed that model already.
Verdict verify(const om::File& file, const analysis::Survey& survey, VerifyOptions options = {});

// Of the file's first model.
analysis::Survey survey_of(const om::File& file, std::optional<uint32_t> only_gear = {});

// What keeps the whole schedule from being judged, such as a loop. `survey` is of the file's first model.
std::vector<std::string> beyond_judgement(const om::File& file, const analysis::Survey& survey,
                                          VerifyOptions options = {});

// Whether the file is one static model whose tasks name their ops, and its ops their offsets. Not so for dynamic
// shapes, for other tools' Kirin files and for files older than atc.
bool has_plain_layout(const om::File& file);

}  // namespace omc::verify
