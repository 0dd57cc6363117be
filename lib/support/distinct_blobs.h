#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "support/blob.h"

namespace omc {

// Recognises blobs with equal bytes. Each is known by a number of the caller's choice.
class DistinctBlobs {
 public:
  // The number of an earlier blob with these bytes; if there is none, `number`, which is then remembered.
  uint64_t find_or_add(const Blob& data, uint64_t number);

 private:
  std::map<std::pair<uint64_t, std::string>, std::pair<Blob, uint64_t>> by_sample_;
  std::map<std::string, uint64_t> by_digest_;
};

}  // namespace omc
