#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>

#include "graph/graph.h"
#include "om/model.h"
#include "support/error.h"
#include "target/soc.h"

namespace omc::lower {

// Collects what kernel calls need from the file: binaries in the kernel store, and tiling records. A kernel without
// a binary goes on the unlinked list and gets nothing in the store. The errors thrown do not name the node.
class Linker {
 public:
  Linker(const graph::Graph& graph, const Soc& soc, Diagnostics& diagnostics)
      : graph_(graph), soc_(soc), diagnostics_(diagnostics) {}

  // Names a kernel without storing it, as for a SuperKernel member.
  om::KernelRef describe(const std::string& kernel, Core core) const;
  om::KernelRef link(const std::string& kernel, Core core);
  // The loader looks a declared launch's binary up by its entry symbol, so that is its name in the store.
  om::KernelRef link_by_symbol(const graph::KernelCall& call);
  // Like link(), but gives one copy to all calls that are alike.
  om::SharedKernel link_shared(const std::string& kernel, Core core, bool overflow_slot);

  // The position of the node's tiling record, if it needs one. Equal records are stored once.
  std::optional<uint32_t> add_tiling(const graph::Node& node);

  // Writes the store, the tilings and the unlinked list.
  void finish(om::Model& model) const;

  // For another compiler's op. Its file named each binary after its first use, so equal ones are found by content.
  om::KernelRef link_foreign(const std::string& kernel, Core core);
  uint32_t add_tiling(om::Tiling tiling);

 private:
  struct Record {
    std::string kernel;
    std::optional<Blob> binary;
    std::string digest;
    Path file;
  };

  om::KernelRef store(om::KernelRef ref, const std::string& kernel, Core core);
  Record record_for(const std::string& kernel);

  const graph::Graph& graph_;
  const Soc& soc_;
  Diagnostics& diagnostics_;
  std::map<std::string, Record> store_;
  std::set<std::string> unlinked_;
  std::map<std::tuple<Core, bool, std::string>, om::SharedKernel, std::less<>> shared_;
  std::map<om::Tiling, uint32_t> tilings_;
  std::map<std::string, std::string> foreign_records_;  // the name in the store, by digest
};

}  // namespace omc::lower
