#pragma once

#include <string>
#include <vector>

#include "refit/method.h"
#include "refit/readers.h"

namespace omc::refit {

// A method by which the old model gives exactly the bytes that a reader reads.
struct Match {
  Method method;
  bool finite = true;  // as produce() found the old values

  // Fails, and names the tensors, if the new values do not fit the dtype although the old ones did.
  void produce_new(std::string& bytes) const;
  std::string new_digest() const;
};

// For each reader its match, or nothing if no treatment explains its constant, which then stays as it is.
// Fails if `old_model` did not make the file, or if a changed use cannot be given a place for certain.
std::vector<std::optional<Match>> match_readers(const om::Model& model, const std::vector<Reader>& readers,
                                                const Network& old_model, const std::vector<Use>& uses,
                                                const std::vector<Treatment>& treatments);

}  // namespace omc::refit
