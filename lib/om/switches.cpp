#include "om/switches.h"

namespace omc::om {

IdVector<OpId, bool> find_index_makers(const Model& model) {
  IdVector<OpId, bool> found(model.ops.size());
  for (const Op& op : model.ops) {
    if (op.labels.empty() || op.type != op_type::kSwitch || op.inputs.empty()) continue;
    if (const OpId maker = op.inputs[0].source) found[maker] = true;
  }
  return found;
}

}  // namespace omc::om
