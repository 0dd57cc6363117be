#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "target/soc.h"

struct OmcApi;
struct OmcContext;

// omc's side of include/omc/plugin.h. Every failure is an Error that names the plugin.
namespace omc::plugin {

// A function in a plugin.
struct Callback {
  int (*function)(const OmcApi*, OmcContext*, void*) = nullptr;
  void* user = nullptr;
};

// All that an operator may know of a node.
struct Query {
  std::string op;
  std::vector<TensorType> inputs;   // an absent one has the dtype Undefined
  std::vector<TensorType> outputs;  // for shape inference only their number counts
  Attrs attrs;
};

// What takes the place of a node's own kernel.
struct Declaration {
  std::vector<graph::DeclaredLaunch> launches;
  std::vector<std::string> attached_streams;
  std::vector<uint64_t> workspaces;
  std::map<std::string, Blob> binaries;  // by kernel name
};

struct Operator {
  Path plugin;
  Callback infer_shape;
  Callback declare_launch_args;

  std::vector<TensorType> infer(const Query& query, const Soc& soc) const;
  Declaration declare(const Query& query, const Soc& soc) const;
};

struct HostKernel {
  Path plugin;
  Callback callback;

  // Runs all the blocks of one launch. `args` holds host addresses and values.
  void run(std::span<const uint64_t> args, uint32_t block_dim, uint64_t tiling_key) const;
};

// Libraries stay loaded until the process ends.
class Plugins {
 public:
  explicit Plugins(const std::vector<Path>& paths);

  // Null if no plugin has it.
  const Operator* find_op(std::string_view type) const;
  const HostKernel* find_host_kernel(std::string_view kernel_name) const;
  const std::map<std::string, Operator, std::less<>>& ops() const { return ops_; }

 private:
  class Registration;

  std::map<std::string, Operator, std::less<>> ops_;
  std::map<std::string, HostKernel, std::less<>> host_kernels_;
};

}  // namespace omc::plugin
