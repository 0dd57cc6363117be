#pragma once

#include <map>
#include <string>
#include <vector>

#include "plugin/context.h"
#include "plugin/plugins.h"

namespace omc::plugin {

// Shows a node to either callback of its operator.
class NodeContext : public OmcContext {
 public:
  NodeContext(const Query& query, const Soc& soc);

  const OmcNode* node() override { return &node_; }
  const OmcTensor* input(uint32_t position) override { return show(query_.inputs, position); }
  const OmcAttr* attr(std::string_view name) override;

  // Runs `callback` and then finish(). `name` is the callback's, for errors.
  void run(const Path& plugin, std::string_view name, Callback callback);

 protected:
  // Fails if the callback left its work undone.
  virtual void finish() = 0;
  const OmcTensor* show(const std::vector<TensorType>& types, uint32_t position);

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
    std::vector<size_t> string_sizes;
    OmcAttr view;
  };

  std::string soc_version_;
  OmcNode node_;
  std::map<const TensorType*, ShownTensor> tensors_;
  std::map<std::string_view, ShownAttr> attrs_;
};

}  // namespace omc::plugin
