#pragma once

#include <map>
#include <string>
#include <vector>

#include "plugin/context.h"
#include "plugin/plugins.h"

namespace omc::plugin {

// Shows a node to a callback of its operator, or to a host kernel.
class NodeContext : public OmcContext {
 public:
  NodeContext(const Query& query, const Soc& soc);

  const OmcNode* node() override { return &node_; }
  const char* node_name() override { return query_.name.c_str(); }
  const OmcTensor* input(uint32_t position) override { return show(query_.inputs, position); }
  const OmcAttr* attr(std::string_view name) override;

 protected:
  const OmcTensor* show(const std::vector<TensorType>& types, size_t position);

  const Query& query_;
  const Soc& soc_;

 private:
  struct ShownTensor {
    std::string dtype;
    OmcTensor view;
  };
  struct ShownAttr {
    std::vector<int64_t> ints;
    std::vector<float> floats;
    std::vector<const char*> strings;
    std::vector<const int64_t*> int_lists;
    std::vector<size_t> sizes;  // of the strings, or of the lists
    OmcAttr view;
  };

  std::string soc_version_;
  OmcNode node_;
  std::map<const TensorType*, ShownTensor> tensors_;
  std::map<std::string_view, ShownAttr> attrs_;
};

// One call of either callback of an operator. It notes which details of the node the operator reads.
class OperatorContext : public NodeContext {
 public:
  using NodeContext::NodeContext;

  const char* node_name() override;
  const void* input_data(uint32_t position) override;

  // Runs `callback` and then finish(), and returns what was read. `name` is the callback's, for errors.
  Details run(const Path& plugin, std::string_view name, Callback callback);

 protected:
  // Fails if the callback left its work undone.
  virtual void finish() = 0;

 private:
  void note(Detail detail);

  Details read_;
  std::map<uint32_t, std::string> constants_;
};

}  // namespace omc::plugin
