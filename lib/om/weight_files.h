#pragma once

#include <string>
#include <vector>

#include "om/model.h"
#include "support/output.h"

// The files in which a model keeps its external weights. As with atc, each is named after the digest of its bytes, so
// that the models in one folder share the weights that they have in common.
namespace omc::om {

// Where the loader looks for the weights of this .om.
Path weight_folder(const Path& model_file);
// For the bytes of one weight.
std::string weight_file_name(const Blob& data);
// The first `size` bytes of a file that need not exist until they are read.
Blob weight_in_file(const Path& path, uint64_t size);

// All of Model::weight_size that the model has bytes for, wherever they lie.
Blob weights_of(const Model& model);

struct WeightFiles {
  size_t count = 0;
  uint64_t bytes = 0;
};
WeightFiles weight_files_of(const Model& model);

// Of the model that was read from `model_file`.
std::vector<Path> weight_file_paths(const Model& model, const Path& model_file);

// Stages the model's weight files beside `model_file`, except those that are there already with the right bytes.
void write_weight_files(const Model& model, const Path& model_file, Outputs& outputs);

// Reads all the weight files. Gives one sentence for those that cannot be read, and one for those with other bytes.
std::vector<std::string> weight_file_faults(const Model& model);

}  // namespace omc::om
