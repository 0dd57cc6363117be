#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "om/model.h"

// The partitions that are not protobuf.
namespace omc::om {

// Reads the names only.
std::vector<StoredKernel> read_kernel_store(const Blob& store);
Blob write_kernel_store(const std::vector<StoredKernel>& kernels);

struct TilingStore {
  std::vector<Tiling> tilings;
  std::unordered_map<int64_t, uint32_t> position_of_id;
  bool ids_are_op_ids = false;  // version 1
};

TilingStore read_tilings(std::string_view bytes);
// Equal results are stored once. The ops that have tiling take the ids 0, 1, ... in order.
std::string write_tilings(const Model& model);

Blob write_weights(const Model& model);
std::string write_inout_info(const Model& model);

// The root graph's Data ops by their `index`, and its NetOutput or none.
std::vector<OpId> graph_inputs(const Model& model);
OpId net_output(const Model& model);

// GE's second numbering of dtypes, which attributes use, and its name without "DT_" (empty if it has none).
int32_t api_dtype(DType dtype);
std::string_view ge_dtype_name(DType dtype);

}  // namespace omc::om
