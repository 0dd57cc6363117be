#pragma once

#include "support/json_writer.h"
#include "support/output.h"

namespace omc::report {

// A JSON object that goes to its file in pieces, so that its size does not matter.
class JsonFile : public json::Writer {
 public:
  explicit JsonFile(OutputFile& file) : file_(file) { begin_object(); }

  // Call it after each element of a list that may be long.
  void spill() {
    if (++elements_ % kElementsPerPiece == 0) file_.write(take());
  }
  // Ends the object and the file. Returns the file's bytes, for copies.
  Blob finish() {
    file_.write(end().take());
    return Blob::whole_file(file_.close());
  }

 private:
  static constexpr size_t kElementsPerPiece = 512;

  OutputFile& file_;
  size_t elements_ = 0;
};

}  // namespace omc::report
