#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "om/attr_writer.h"
#include "om/model.h"
#include "om/payloads.h"
#include "om/wire.h"
#include "support/error.h"

// How the parts of the reader and the writer call one another. Heavy: include it only in lib/om.
namespace omc::om {

void add_defect(Model& model, std::string defect);
void add_defect(Model& model, const Op& op, std::string_view what);

// read_ops.cpp. Appends the graphs and their ops. The model's kernels and notes are already there.
void read_graphs(const std::vector<std::string_view>& graphs, const AttrDictionary& dictionary,
                 const TilingStore& tilings, Model& model);

// write_ops.cpp. A GraphDef.
Blob write_graph(const Model& model, uint32_t graph, bool mobile);
// The same bytes for an Ascend file, in pieces, so that they are never all in memory.
void stream_graph(const Model& model, uint32_t graph, const Blob::Sink& sink);
// An OpDef each, without SuperKernel members.
std::vector<std::string> write_mobile_ops(const Model& model, const std::vector<OpId>& ops);

// derived_attrs.cpp. What atc writes on every op and tensor, for the ops that omc makes.
class DerivedAttrs {
 public:
  DerivedAttrs(const Model& model, bool mobile);

  void add(OpId id, AttrWriter& attrs);
  void add_tiling_id(OpId id, AttrWriter& attrs) const;
  // Encoded fields, to be appended to an OpDef and to a TensorDescriptor.
  const std::string& ports(const Op& op);
  const std::string& origin(const TensorType& type);

 private:
  void prefetch_task(OpId now) const;
  void add_kernel(OpId id, AttrWriter& attrs) const;
  void add_declared_launches(OpId id, AttrWriter& attrs) const;
  void add_member(const Op& op, AttrWriter& attrs);

  const Model& model_;
  bool mobile_;
  IdVector<OpId, TaskId> first_kernel_task_;
  IdVector<TaskId, TaskId> next_kernel_task_;  // of the same op
  IdVector<OpId, uint32_t> tiling_id_;
  OpId current_parent_;
  uint32_t inner_inputs_ = 0;  // the Data ops of current_parent_ so far
  // Most ops and tensors repeat an earlier one's attributes, so each set is encoded once.
  std::unordered_map<std::string, std::string> encoded_ports_;
  std::unordered_map<TensorType, std::string, TensorTypeHash> encoded_origins_;
  std::string key_;
};

// own_ops.cpp and foreign_ops.cpp. The fields of an OpDef. `members` is the sub-graph of a SuperKernel.
void write_own_op(const Model& model, OpId id, const std::optional<std::string>& members, DerivedAttrs& derived,
                  wire::Writer& out);
void write_foreign_op(const Model& model, OpId id, const std::optional<std::string>& members,
                      const DerivedAttrs& derived, wire::Writer& out);

bool is_derived_op_attr(std::string_view name);
bool is_derived_tensor_attr(std::string_view name);

// control_attrs.cpp. The attributes behind Op::labels, Op::started_streams and Model::gears.
void read_control_attrs(Model& model);
void add_control_attrs(const Model& model, const Op& op, AttrWriter& attrs);

// task_codec.cpp. A ModelTaskDef.
void read_tasks(std::string_view bytes, bool mobile, Model& model);
Blob write_tasks(const Model& model, bool mobile);

// notes_codec.cpp. The contents of the `_omc_*` attributes.
void write_op_notes(const Model& model, const Op& op, AttrWriter& attrs);
void read_op_notes(std::string_view bytes, const Model& model, Op& op);
std::string write_model_notes(const Model& model);

struct StoredReasons {
  std::string reasons;
  std::string tasks_digest;
};

StoredReasons read_model_notes(std::string_view bytes, Model& model);
// Leaves them unknown if the task list is not the one that they were stored with.
void restore_reasons(const StoredReasons& stored, Model& model);

// model_attrs.cpp. Reads the typed fields and keeps the other attributes; the notes are not its concern.
void read_model_attrs(const AttrEntries& entries, bool mobile, Model& model);

struct PartitionSizes {
  uint64_t weights = 0;
  uint64_t kernels = 0;
  uint64_t tasks = 0;
};

void write_model_attrs(const Model& model, bool mobile, const PartitionSizes& sizes, AttrWriter attrs);

// mobile.cpp. Kirin files hold the graph inside one op, and the tasks and kernels in sections of TASK_INFO.
struct MobileTarget {
  std::string_view tasks;
  std::vector<StoredKernel> kernels;
};

std::vector<MobileTarget> read_mobile_targets(std::string_view task_info);
Blob write_mobile_target(const Model& model);
Blob wrap_mobile_graph(const Model& model, uint64_t task_bytes);
std::string unwrap_mobile_graph(std::string_view graph);

}  // namespace omc::om
