// Part of omc's stand-in for GE's headers; graph/custom_op.h explains it.
#pragma once

#include <exe_graph/runtime/continuous_vector.h>
#include <omc/ge_mistake.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <typeinfo>

namespace gert {

// A node's attributes in the order of its prototype. A typed getter gives null for an attribute of another kind.
class RuntimeAttrs {
 public:
  explicit RuntimeAttrs(bool has_prototype) : has_prototype_(has_prototype) {}

  size_t GetAttrNum() const { return attrs_.size(); }

  template <typename T>
  const T* GetAttrPointer(size_t index) const {
    // With null, the operator would crash, or use its own default and ignore what the node says.
    if (!has_prototype_) {
      throw omc::ge_layer::Mistake{"it asks for attribute " + std::to_string(index) +
                                   ", but this plugin has no REG_OP of that op type to give the attributes their "
                                   "order; include the header that has the REG_OP"};
    }
    return index < attrs_.size() ? static_cast<const T*>(attrs_[index].value) : nullptr;
  }
  const int64_t* GetInt(size_t index) const { return typed<int64_t>(index); }
  const float* GetFloat(size_t index) const { return typed<float>(index); }
  const bool* GetBool(size_t index) const { return typed<bool>(index); }
  const char* GetStr(size_t index) const { return typed<char>(index); }
  const TypedContinuousVector<int64_t>* GetListInt(size_t index) const {
    return typed<TypedContinuousVector<int64_t>>(index);
  }
  const TypedContinuousVector<float>* GetListFloat(size_t index) const {
    return typed<TypedContinuousVector<float>>(index);
  }
  const ContinuousVectorVector* GetListListInt(size_t index) const { return typed<ContinuousVectorVector>(index); }

  // These are not in GE. Each adds the next attribute.
  template <typename T>
  void Append(const T& number) {
    show(keep(number));
  }
  void Append(const std::string& text) { show(keep(text)->c_str()); }
  template <typename T>
  void Append(const std::vector<T>& list) {
    show(keep(copy_of(list)));
  }
  void Append(const std::vector<std::string>& texts) {
    std::vector<const char*> list;
    for (const std::string& text : *keep(texts)) list.push_back(text.c_str());
    Append(list);
  }
  void Append(const std::vector<std::vector<int64_t>>& lists) {
    std::vector<ContinuousVector> rows;
    for (const std::vector<int64_t>& list : lists) rows.push_back(copy_of(list));
    show(keep(ContinuousVectorVector(std::move(rows))));
  }

 private:
  struct Shown {
    const void* value;
    const std::type_info* type;
  };

  template <typename T>
  const T* typed(size_t index) const {
    const T* value = GetAttrPointer<T>(index);
    return value != nullptr && *attrs_[index].type == typeid(T) ? value : nullptr;
  }
  template <typename T>
  void show(const T* value) {
    attrs_.push_back({value, &typeid(T)});
  }
  template <typename T>
  const T* keep(T value) {
    return static_cast<const T*>(kept_.emplace_back(std::make_shared<T>(std::move(value))).get());
  }
  // An array, since a std::vector<bool> has no elements to point to.
  template <typename T>
  TypedContinuousVector<T> copy_of(const std::vector<T>& list) {
    const std::shared_ptr<T[]> items(new T[list.size()]);
    std::copy(list.begin(), list.end(), items.get());
    kept_.emplace_back(items, items.get());
    return {items.get(), list.size()};
  }

  bool has_prototype_;
  std::vector<Shown> attrs_;
  std::vector<std::shared_ptr<const void>> kept_;
};

}  // namespace gert
