#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "plugin/guard.h"
#include "target/soc.h"

struct OmcApi;
struct OmcContext;

// omc's side of include/omc/plugin.h. Every failure is an Error or a Crash, and names the plugin.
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

  // The fields above are the node's signature, and these are its details.
  std::string name;
  std::vector<std::optional<Blob>> constants;  // by input; it may be shorter than `inputs`

  // Null unless an operator may read the values of that input.
  const Blob* small_constant(uint32_t position) const;
};

// The position of an input whose values an operator has asked for, or kNodeName.
using Detail = uint32_t;
constexpr Detail kNodeName = UINT32_MAX;
using Details = std::vector<Detail>;

// It holds for every node that has the same signature, and agrees in the details that were read.
template <typename T>
struct Answer {
  T value;
  Details read;  // each once, in the order of asking
};

// What takes the place of a node's own kernel.
struct Declaration {
  std::vector<graph::DeclaredLaunch> launches;
  std::vector<std::string> attached_streams;
  std::vector<uint64_t> workspaces;
  std::map<std::string, Blob> binaries;  // by kernel name
  std::vector<graph::PortPair> alias;
};

struct Operator {
  Path plugin;
  Callback infer_shape;
  Callback declare_launch_args;

  Answer<std::vector<TensorType>> infer(const Query& query, const Soc& soc) const;
  Answer<Declaration> declare(const Query& query, const Soc& soc) const;
};

// All that a host kernel may know of its launch.
struct HostLaunch {
  std::string description;  // for messages, and safe to print
  std::string kernel;
  Query node;
  std::span<const uint64_t> args;     // host addresses and values
  std::vector<TensorType> arg_types;  // what each points to; the dtype Undefined for the others
  std::vector<void*> inputs;          // these two by position; null for a tensor that the launch does not name
  std::vector<void*> outputs;
  uint32_t block_dim = 1;
  uint64_t tiling_key = 0;
};

struct HostKernel {
  Path plugin;
  Callback callback;

  // How a message about what it did in that launch begins.
  std::string culprit(const HostLaunch& launch) const;
  // Runs all the blocks of one launch. What it throws begins with culprit().
  void run(const HostLaunch& launch, const Soc& soc) const;
};

// Libraries stay loaded until the process ends.
class Plugins {
 public:
  explicit Plugins(const std::vector<Path>& paths);

  template <typename T>
  using Table = std::map<std::string, T, std::less<>>;

  // Each library once, by the first path that named it.
  const std::vector<Path>& paths() const { return paths_; }
  const Table<Operator>& ops() const { return ops_; }
  const Table<HostKernel>& host_kernels() const { return host_kernels_; }  // by kernel name
  const Table<HostKernel>& host_ops() const { return host_ops_; }          // by op type

 private:
  class Registration;

  std::vector<Path> paths_;
  Table<Operator> ops_;
  Table<HostKernel> host_kernels_;
  Table<HostKernel> host_ops_;
};

}  // namespace omc::plugin
