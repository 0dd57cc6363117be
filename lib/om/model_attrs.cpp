// The model's attributes, from which the loader takes its counts and sizes.
#include <algorithm>
#include <array>

#include "om/attr_names.h"
#include "om/codec.h"
#include "om/file.h"
#include "support/text.h"
#include "target/soc.h"

namespace omc::om {
namespace {

using Rows = std::vector<std::vector<int64_t>>;

constexpr int64_t kHbm = 2;

// Calls `use` with each integer attribute that has a field.
template <typename ModelType, typename Use>
void for_each_count(ModelType& model, const Use& use) {
  use("stream_num", model.stream_num);
  use("event_num", model.event_num);
  use("notify_num", model.notify_num);
  use("label_num", model.label_num);
  use("memory_size", model.memory_size);
  use("zero_copy_memory_size", model.zero_copy_size);
  use("weight_size", model.weight_size);
  use("task_gen_base_addr", model.base_addr);
  use("task_gen_weight_addr", model.weight_addr);
}

Attrs typed_attrs(const Model& model) {
  Attrs attrs;
  for_each_count(model, [&](const char* name, uint64_t value) {
    attrs.push_back({name, static_cast<int64_t>(value)});
  });
  attrs.push_back({std::string(attr::kSocVersion), model.soc_version});
  attrs.push_back({std::string(attr::kOutputNames), model.output_names});
  return attrs;
}

// What atc 7.6 writes for a static model without variables, less its own version and command line.
Attrs derived_attrs(const Model& model, bool mobile) {
  const auto zero_copy = static_cast<int64_t>(model.zero_copy_size);
  const auto below = static_cast<int64_t>(model.memory_size - model.zero_copy_size);
  Rows parts{{kHbm, 0, below, 0}, {kHbm, below, zero_copy, 0}};
  if (below == 0) parts.erase(parts.begin());
  Attrs attrs{
      {std::string(attr::kSubMemory), parts},
      {std::string(attr::kNotifyTypes), std::vector<int64_t>()},
      {std::string(attr::kSizes), std::vector<int64_t>(5)},
      {"huge_stream_list", std::vector<int64_t>()},
      {"task_gen_variable_addr", int64_t{1} << 37},
      {"task_gen_host_base_addr", int64_t{1} << 36},
      {"task_gen_host_svm_base_addr", int64_t{1} << 37},
      {"target_type", std::string(mobile ? "LITE" : "MINI")},
  };
  for (const char* name : {"variable_size", "p2p_memory_size", "session_scope_memory_size", "host_memory_size",
                           "host_svm_size", "session_id"}) {
    attrs.push_back({name, int64_t{0}});
  }
  if (const Soc* soc = find_soc(model.soc_version); soc != nullptr && !soc->family.arch_type.empty()) {
    attrs.push_back({"arch_type", std::string(soc->family.arch_type)});
  }
  return attrs;
}

Attr* find(Attrs& attrs, std::string_view name) {
  const auto found = std::find_if(attrs.begin(), attrs.end(), [&](const Attr& attr) { return attr.name == name; });
  return found == attrs.end() ? nullptr : &*found;
}

bool is_blank(const AttrValue& value) {
  return value == AttrValue(int64_t{0}) || value == AttrValue(std::string()) ||
         value == AttrValue(std::vector<std::string>());
}

}  // namespace

std::vector<std::string> list_faults(const Model& model) {
  std::vector<std::string> faults;
  const size_t notify_types = attr_or<std::vector<int64_t>>(model.attrs, attr::kNotifyTypes).size();
  if (notify_types != 0 && notify_types != model.notify_num) {
    faults.push_back(fmt::format("notify_types has {} entries, but notify_num is {}", notify_types, model.notify_num));
  }
  const auto parts = attr_or<Rows>(model.attrs, attr::kSubMemory);
  uint64_t sum = 0;
  for (size_t at = 0; at + 1 < parts.size(); ++at) sum += parts[at].size() < 3 ? 0 : parts[at][2];
  if (std::ranges::any_of(parts, [](const auto& row) { return row.size() < 3; })) {
    faults.emplace_back("a row of sub_memory_info has no size");
  } else if (!parts.empty() && sum + model.zero_copy_size != model.memory_size) {
    faults.push_back(
        fmt::format("sub_memory_info covers {} bytes below the zero-copy region, but memory_size is {} "
                    "and zero_copy_memory_size is {}",
                    sum, model.memory_size, model.zero_copy_size));
  }
  return faults;
}

void read_model_attrs(const AttrEntries& entries, bool mobile, Model& model) {
  model.attrs = decode_attrs(entries);
  for_each_count(model, [&]<typename T>(const char* name, T& field) {
    const int64_t value = entry_or_empty(entries, name).i();
    const bool fits = value >= 0 && std::in_range<T>(value);
    if (!fits) add_defect(model, fmt::format("{} is out of range: {}", name, value));
    field = fits ? static_cast<T>(value) : 0;
  });
  model.soc_version = attr_or<std::string>(model.attrs, attr::kSocVersion);
  model.output_names = attr_or<std::vector<std::string>>(model.attrs, attr::kOutputNames);
  for (std::string& fault : list_faults(model)) add_defect(model, std::move(fault));
  if (Attr* copy = find(model.attrs, attr::kTaskListCopy)) copy->value = OpaqueAttr{};  // the writer makes it anew
  if (model.foreign()) return;
  if (mobile) model.stream_num = 1;
  for (const Attrs& written : {typed_attrs(model), derived_attrs(model, mobile)}) {
    for (const Attr& known : written) erase_attr(model.attrs, known.name);
  }
}

void write_model_attrs(const Model& model, bool mobile, const PartitionSizes& sizes, AttrWriter writer) {
  Attrs attrs = model.attrs;
  for (Attr& typed : typed_attrs(model)) {
    if (mobile && typed.name == "stream_num") typed.value = int64_t{0};  // the task list has the count
    if (Attr* old = find(attrs, typed.name)) {
      old->value = std::move(typed.value);
    } else if (!model.foreign() || !is_blank(typed.value)) {
      attrs.push_back(std::move(typed));
    }
  }
  for (Attr& derived : model.foreign() ? Attrs() : derived_attrs(model, mobile)) {
    if (find(attrs, derived.name) == nullptr) attrs.push_back(std::move(derived));
  }
  if (Attr* copy = find(attrs, attr::kTaskListCopy)) {
    pb::AttrDef def;
    def.set_bt(write_tasks(model, mobile).read());
    copy->value = OpaqueAttr{def.SerializeAsString()};
  }
  Attr* stated = find(attrs, attr::kSizes);
  auto* list = stated != nullptr ? std::get_if<std::vector<int64_t>>(&stated->value) : nullptr;
  if (list != nullptr && list->size() >= 4) {
    (*list)[0] = static_cast<int64_t>(sizes.weights);
    (*list)[1] = static_cast<int64_t>(sizes.kernels);
    (*list)[3] = static_cast<int64_t>(sizes.tasks);
  }
  writer.all(attrs);
}

}  // namespace omc::om
