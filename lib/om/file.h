#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "om/model.h"
#include "support/output.h"

namespace omc::om {

struct Partition {
  uint32_t model = 0;  // which table lists it
  uint32_t type = 0;
  std::string name;  // "MODEL_DEF", or "UNKNOWN_<n>"
  Blob data;
};

struct File {
  std::string header;  // its 256 bytes; empty for a new file
  bool mobile = false;
  std::vector<Partition> partitions;  // as found; empty for a new file
  std::vector<Model> models;          // at least one
};

// Reads any .om or .omc, except its weights and kernel binaries. Throws an Error that names what else it is.
File read_om(const Path& path);
File read_om(const Blob& bytes, const Path& weight_folder = "weight");

// Where the lists among the model's attributes contradict its counts and sizes. The reader makes each a defect.
std::vector<std::string> list_faults(const Model& model);

// Writes the first model, and any partition that omc does not interpret.
void write_om(const File& file, OutputFile& output);

}  // namespace omc::om
