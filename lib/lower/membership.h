#pragma once

#include <string>

#include "graph/graph.h"
#include "lower/cut_scopes.h"
#include "lower/precedence.h"
#include "superkernel/options.h"
#include "support/error.h"
#include "target/soc.h"

// Which nodes may be in a SuperKernel, and the words for why one is not.
namespace omc::lower {

struct Scope {
  std::string name;
  superkernel::Options options;
};

struct Membership {
  IdVector<ScopeId, Scope> scopes;
  IdVector<graph::NodeId, ScopeId> scope_of;  // none for a view, a node that cannot fuse, or a bypassed scope's
};

// Reads every scope's options, and leaves out the nodes that cannot fuse or would hang a SuperKernel. Under
// strict-scope-check, leaving one out is an error or leaves out the whole scope. On a chip without SuperKernels there
// are no scopes.
Membership find_members(const graph::Graph& graph, const Soc& soc, Diagnostics& diagnostics);

// What strict-scope-check asks for when a scope cannot be fused whole: a warning for bypass, an error for abort.
void report_strict(const Scope& scope, const std::string& reason, Diagnostics& diagnostics);

// Why a scope was cut before this piece.
std::string explain_cut(const graph::Graph& graph, const Precedence& precedence, const Membership& membership,
                        const Soc& soc, const Piece& piece);

}  // namespace omc::lower
