#pragma once

#include <cstdint>
#include <map>

#include "analysis/dataflow.h"

namespace omc::analysis {

// Who wrote each byte last. A default Owner stands for nobody.
template <typename Owner>
class Owners {
 public:
  void claim(ByteRange bytes, const Owner& owner) {
    if (bytes.empty()) return;
    // The bytes above the range keep their owner, so they get a piece of their own first.
    const auto above = pieces_.upper_bound(bytes.end);
    const auto rest = pieces_.try_emplace(above, bytes.end, std::prev(above)->second);
    pieces_.erase(std::next(pieces_.insert_or_assign(bytes.begin, owner).first), rest);
  }

  const Owner& at(uint64_t address) const { return std::prev(pieces_.upper_bound(address))->second; }

  // Calls `use(owner, part)` for each part of the range, in order.
  template <typename Use>
  void visit(ByteRange bytes, const Use& use) const {
    if (bytes.empty()) return;
    for (auto piece = std::prev(pieces_.upper_bound(bytes.begin)); piece != pieces_.end() && piece->first < bytes.end;
         ++piece) {
      const auto next = std::next(piece);
      use(piece->second, bytes.shared_with({piece->first, next == pieces_.end() ? UINT64_MAX : next->first}));
    }
  }

 private:
  std::map<uint64_t, Owner> pieces_{{0, Owner()}};  // each holds the bytes from its key to the next
};

}  // namespace omc::analysis
