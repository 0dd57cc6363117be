#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/tasks.h"

namespace omc::analysis {

// An output of an op.
struct OutputRef {
  OpId op;
  uint32_t port = 0;
  auto operator<=>(const OutputRef&) const = default;
};

// What an input reads, past the merges that only hand on a value. None if it is not connected.
OutputRef source_of(const om::Model& model, const om::Input& input);

// The bytes that the caller writes to om::kGearInput to pick a gear.
std::string gear_input_bytes(const om::Gears& gears, uint32_t gear);

// A switch reads a 32-bit *cell*. This works out what a cell holds before any kernel has run: from the weights, from
// the gear's values, and through the copies and the table look-up that lead from those to the cell.
class Cells {
 public:
  explicit Cells(const om::Model& model);

  struct Content {
    std::optional<uint32_t> index;  // none: it is decided at run time
    std::string fault;              // why the switch cannot rely on it; often empty
  };
  Content read(const om::Op& jump, std::optional<uint32_t> gear) const;

 private:
  struct Byte {
    std::optional<uint8_t> value;
    bool written = true;
  };

  Byte byte_of(OutputRef tensor, uint64_t at, std::optional<uint32_t> gear, int depth) const;
  Byte copied_byte(OutputRef tensor, uint64_t at, std::optional<uint32_t> gear, int depth) const;
  Byte weight_at(uint64_t offset) const;
  std::optional<uint32_t> table_row(const om::Op& look_up, uint32_t gear, int depth) const;

  const om::Model& model_;
  std::map<OpId, std::vector<TaskId>> copies_;
};

}  // namespace omc::analysis
