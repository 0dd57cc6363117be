#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "om/file.h"
#include "report/sink.h"

namespace omc::report {

// A task is shown if it passes every kind of filter that is set.
struct DumpOptions {
  std::vector<uint32_t> streams;
  std::vector<std::string>
      ops;  // their tasks, and the records and waits that order those; a member stands for its task
  std::optional<uint32_t> gear;
  bool events_only = false;
  bool args = false;  // text only: show every args table, not just those of SuperKernels and of `ops`

  bool filters() const { return !streams.empty() || !ops.empty() || events_only; }
};

// Fails unless some model of the file has each stream and op that the options name.
void check_filters(const om::File& file, const DumpOptions& options);

// Both fail on a stream, op or gear that the file does not have, before they write anything.
void dump_text(const om::File& file, const DumpOptions& options, const Sink& sink);
void dump_json(const om::File& file, const DumpOptions& options, const Sink& sink);

}  // namespace omc::report
