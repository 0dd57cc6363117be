// Another compiler's op repeats its edges and offsets in its `rest` and its attributes, so those change too.
#include "om/constants.h"

#include <algorithm>

#include "om/attr_names.h"
#include "om/wire.h"
#include "support/error.h"

namespace omc::om {
namespace {

template <typename Message, typename Text, typename Edit>
void edit_encoded(Text& bytes, const Edit& edit) {
  auto message = parsed<Message>(bytes, "an op");
  edit(message);
  bytes = message.SerializeAsString();
}

void set_data_offset(Op& constant, uint64_t offset) {
  Output& output = constant.outputs[0];
  if (output.offset != 0) output.offset = offset;
  output.desc.data_offset = offset;
  if (!output.desc.rest) output.desc.rest.emplace();
  edit_encoded<pb::TensorDescriptor>(*output.desc.rest, [&](pb::TensorDescriptor& desc) {
    if (desc.data_offset() != 0) desc.set_data_offset(static_cast<int64_t>(offset));
  });
  for (Attr& attr : constant.attrs) {
    auto* value = attr.name == attr::kValue ? std::get_if<OpaqueAttr>(&attr.value) : nullptr;
    if (value == nullptr) continue;
    edit_encoded<pb::AttrDef>(value->encoded, [&](pb::AttrDef& def) {
      def.mutable_t()->mutable_desc()->set_data_offset(static_cast<int64_t>(offset));
    });
  }
}

// dst_name and dst_index list the readers of an op. This keeps either those among `readers`, or the others.
void keep_destinations(const Model& model, Op& op, const std::vector<InputRef>& readers, bool among) {
  edit_encoded<pb::OpDef>(op.rest, [&](pb::OpDef& def) {
    for (int at = std::min(def.dst_name_size(), def.dst_index_size()); at-- > 0;) {
      const auto is_listed = [&](const InputRef& reader) {
        return model.ops[reader.op].name == def.dst_name(at) && reader.input == def.dst_index(at);
      };
      if (std::any_of(readers.begin(), readers.end(), is_listed) == among) continue;
      def.mutable_dst_name()->DeleteSubrange(at, 1);
      def.mutable_dst_index()->erase(def.dst_index().begin() + at);
    }
  });
}

void connect(Model& model, const InputRef& reader, OpId constant, uint64_t offset) {
  Op& op = model.ops[reader.op];
  Input& input = op.inputs[reader.input];
  input.source = constant;
  input.port = 0;
  input.offset = input.desc.data_offset = offset;
  // src_name has an entry for each connected input.
  const auto position = static_cast<int>(std::count_if(op.inputs.begin(), op.inputs.begin() + reader.input,
                                                       [](const Input& in) { return bool(in.source); }));
  edit_encoded<pb::OpDef>(op.rest, [&](pb::OpDef& def) {
    if (position < def.src_name_size()) def.set_src_name(position, model.ops[constant].name);
  });
}

// Appends the copy, if one is needed.
void split_constant(Model& model, OpId constant, const std::vector<InputRef>& readers, uint64_t offset) {
  size_t staying = 0;
  int64_t last_id = 0;
  for (const Op& op : model.ops) {
    last_id = std::max(last_id, op.id);
    staying += std::ranges::count(op.inputs, constant, &Input::source);
  }
  for (const InputRef& reader : readers) {
    if (model.ops[reader.op].inputs[reader.input].source == constant) --staying;
  }
  if (staying > 0) {
    Op copy = model.ops[constant];
    copy.id = last_id + 1;
    copy.name = fmt::format("{}_split_{}", copy.name, copy.id);
    if (!copy.outputs[0].desc.name.empty()) copy.outputs[0].desc.name = copy.name;
    copy.control_inputs.clear();
    keep_destinations(model, copy, readers, true);
    keep_destinations(model, model.ops[constant], readers, false);
    constant = model.ops.add(std::move(copy));
  }
  set_data_offset(model.ops[constant], offset);
  for (const InputRef& reader : readers) connect(model, reader, constant, offset);
}

void move_to_front(Model& model, size_t first) {
  const size_t count = model.ops.size();
  const auto follow = [&](OpId& id) {
    if (id) id = OpId((id.index() + count - first) % count);
  };
  std::rotate(model.ops.begin(), model.ops.begin() + static_cast<ptrdiff_t>(first), model.ops.end());
  for (Op& op : model.ops) {
    follow(op.parent);
    for (Input& input : op.inputs) follow(input.source);
    for (OpId& earlier : op.control_inputs) follow(earlier);
  }
  for (Task& task : model.tasks) follow(task.op);
}

}  // namespace

void split_constants(Model& model, const std::vector<ConstantSplit>& splits) {
  const size_t old_count = model.ops.size();
  for (const ConstantSplit& split : splits) split_constant(model, split.constant, split.readers, split.offset);
  move_to_front(model, old_count);
}

}  // namespace omc::om
