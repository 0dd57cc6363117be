#pragma once

#include <set>
#include <string>
#include <string_view>

#include "graph/graph.h"
#include "graph/problems.h"
#include "onnx/read_onnx.h"
#include "profile/profile.h"
#include "target/soc.h"
#include "timing/roofline.h"

// The passes that keep no state, in the order in which driver/load.cpp runs them.
namespace omc::passes {

// opaque_file.cpp. The export of a file with another compiler's ops names that file, which lies beside it and has all
// that a description cannot say.
//
// Whether the description still says exactly what the file does.
bool is_unedited(const graph::Graph& described, const graph::Graph& lifted);

// Gives each node that names an op of the file that op's opaque part, and its outputs their placements.
graph::Graph with_opaque_parts(graph::Graph described, const graph::Graph& lifted, graph::Problems& problems);

// interface_flags.cpp. A description fixes its own inputs and outputs, so atc's flags for them must agree with it.
void check_interface_flags(const graph::Graph& graph, const onnx_import::InterfaceFlags& flags,
                           graph::Problems& problems);

// ge_attributes.cpp. Turns the attributes with which GE's front ends ask for a SuperKernel or a stream into the fields
// that omc has for that. The graph may still be unchecked and unsorted.
graph::Graph with_ge_attributes_as_fields(graph::Graph graph, graph::Problems& problems);

// estimate.cpp. Gives each kernel from an ONNX model the core, block_dim and cost that it lacks. A custom operator
// counts as one pass over its tensors on the vector cores, whatever it is called. Nodes of a description are left as
// they are.
graph::Graph with_estimated_costs(graph::Graph graph, const Soc& soc, timing::CoreLimit limit = {});

// kernel_library.cpp; docs/kernels.md has the format. Links each plain node of a checked graph that has no binary and
// whose signature the library has. Only the files of entries that are used are read. `estimated` says that the nodes'
// costs are omc's own guesses. Throws Error.
graph::Graph with_library(graph::Graph graph, const Path& library, const Soc& soc, bool estimated,
                          Diagnostics& diagnostics);

// A library with one entry to fill in for each signature that a plain node of a completed graph has no binary for.
std::string missing_kernels(const graph::Graph& graph);

// cut.cpp. Makes the tensors that --out_nodes names the outputs of a sorted graph that was lifted from a compiled file,
// and drops the nodes and inputs that those do not need. Throws an Error with every entry that names nothing.
graph::Graph cut_to(graph::Graph graph, std::string_view out_nodes);

// untie.cpp. Another compiler lays the parts of a concat end to end, with no padding between them. Once a cut or an
// edit has dropped the concat, nothing says why they touch, and each would keep the bytes of all. This gives the
// tensors that no node ties together any more a buffer of their own.
graph::Graph with_untied_tensors(graph::Graph graph, const Soc& soc);

// overwrites.cpp. Another compiler's op may write its output over its input. In its own file that was safe, but a link,
// a cut or an edit can give the old bytes new users. This makes each such op wait for their readers, and copies a graph
// output before it is lost. The graph must be sorted, and the result is not.
graph::Graph with_safe_overwrites(graph::Graph graph);

// The tensors of a sorted graph whose bytes an alias may overwrite: its inputs, what those view, and the views of that.
std::set<graph::TensorId> aliased_tensors(const graph::Graph& graph);

// Adds a node that copies a graph output, and returns the copy. That takes the name, since the caller asked for it.
graph::TensorId add_output_copy(graph::Graph& graph, graph::TensorId output, graph::BranchId branch = {});

// measured_costs.cpp. A checked graph with the profile's times, less `launch_us`, as its costs. A node without a binary
// also takes the measured core and block count, where it states none or `estimated` says that its own are omc's
// guesses.
graph::Graph with_measured_costs(graph::Graph graph, const profile::Profile& profile, const Soc& soc, double launch_us,
                                 bool estimated, Diagnostics& diagnostics);

}  // namespace omc::passes
