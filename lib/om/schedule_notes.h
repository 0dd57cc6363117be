#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "support/id.h"

// What omc records about a schedule that the format has no place for.
namespace omc::om {

using StreamId = Id<struct StreamTag>;
using EventId = Id<struct EventTag>;

// Why one task must follow another. The numbers are stored in files.
enum class Reason : uint8_t { Unknown, Data, Control, Declared, Join, Split, Memory };

inline std::string_view name_of(Reason reason) {
  constexpr std::array kNames{"unknown", "data", "control", "declared", "join", "split", "memory"};
  return kNames.at(static_cast<size_t>(reason));
}

// The numbers are stored in files.
enum class StreamRole : uint8_t { Parallel, Labelled, Attached };

inline std::string_view name_of(StreamRole role) {
  constexpr std::array kNames{"parallel", "labelled", "attached"};
  return kNames.at(static_cast<size_t>(role));
}

struct StreamInfo {
  StreamRole role = StreamRole::Parallel;
  std::string name;    // the label or key
  StreamId continues;  // for a stream made by splitting, the full one before it

  bool operator==(const StreamInfo&) const = default;
};

// An output that lies on an input, or may do so.
struct PortPair {
  uint32_t output = 0;
  uint32_t input = 0;  // counts absent inputs

  bool operator==(const PortPair&) const = default;
};

}  // namespace omc::om
