#pragma once

#include <vector>

#include "analysis/owners.h"

// What both proofs run a model on. It keeps the last writer of every byte, and goes by addresses alone: it follows no
// edge and knows no blocks, so it shares no reasoning with lifting. A run costs O(ports x log ports).
namespace omc::lift {

// Some bytes, and where their value is from.
struct Piece {
  om::OpId writer;    // none: they are a constant's, if `is_constant`, and otherwise whatever was there
  uint32_t port = 0;  // of the writer: its outputs, and then its workspaces
  bool is_constant = false;
  uint64_t offset = 0;  // into that port, or into the weights
  uint64_t size = 0;
};

using Pieces = std::vector<Piece>;

class PaperMemory {
 public:
  // At first it holds only the model's inputs.
  explicit PaperMemory(const om::Model& model);

  Pieces read(const om::Input& input) const;
  // An address outside the model gives one piece, which has that address as its offset.
  Pieces read_address(uint64_t address, uint64_t size) const;

  struct Touched {
    std::vector<Pieces> reads;  // per input that it reads, and per output that must start cleared
    std::vector<analysis::ByteRange> writes;
  };
  Touched run(const analysis::Actor& actor);
  // Hands on what the copy finds, so that the copy does not count as a writer.
  void hand_on(const om::CopyTask& copy);

 private:
  Pieces read_offsets(analysis::ByteRange bytes) const;
  void write(uint64_t start, Piece piece);

  const om::Model& model_;
  analysis::Owners<std::pair<uint64_t, Piece>> written_;  // each piece with the place at which it was written
};

}  // namespace omc::lift
