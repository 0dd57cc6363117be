#pragma once

#include "om/model.h"

// External weights are one more form of the file, like those of om/forms.h.
//
// In a Model, an external weight is an ordinary Const op. Its WeightPiece names a file, and lies after all the pieces
// that do not. So the checks, the reports, replay and lifting need not know where a constant's bytes come from.
//
// In the .om it is a FileConstant op, and weight_size ends before it. The loader knows such an op by a *key*: it gives
// the weight's address to every port whose offset is exactly that number. omc's key is the weight's address in the
// Model, which lies above all offsets of the working memory.
namespace omc::om {

// Gives a file to each weight that the loader can take from one, which reads all their bytes once. A weight stays in
// the .om if a task copies it, or if a view starts inside it. Addresses in the tasks follow the pieces that move.
void move_weights_out(Model& model);

// The ops as the loader will read them.
Model with_file_constants(Model model);

// Undoes that on a model that was just read, whose weight files are in `folder`. If the result would not be written as
// the file is, the model stays as it was read and gets a defect.
void fold_file_constants(Model& model, const Path& folder);

}  // namespace omc::om
