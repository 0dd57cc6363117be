#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "lower/launch_builder.h"
#include "lower/scopes.h"
#include "om/model.h"
#include "superkernel/source_scan.h"
#include "support/error.h"
#include "target/soc.h"

namespace omc::lower {

// How the members of one SuperKernel wait for one another.
struct MemberPlan {
  std::string label;                  // of the stream that the SuperKernel runs on; empty: any
  std::vector<om::MemberInfo> infos;  // its memory events are numbered from 0
  std::vector<Steps> steps;           // from a member to the last one that may start before it has ended
  uint32_t events = 0;
  // The early-start masks of release 0.1.0, which its fingerprints cover. It took every mix kernel to hold both kinds
  // of core, whatever its ratio.
  std::vector<uint32_t> first_release_masks;
};

// Works out streams, memory events and early start. It scans each kernel's source once.
class MemberPlanner {
 public:
  MemberPlanner(const graph::Graph& graph, const Soc& soc, Diagnostics& diagnostics)
      : graph_(graph), soc_(soc), diagnostics_(diagnostics) {}

  MemberPlan plan(const Fusion& fusion);

 private:
  struct Source {
    superkernel::SourceScan scan;
    bool warned = false;
  };

  superkernel::SourceScan scan_of(const Fusion& fusion, const graph::Node& member);

  const graph::Graph& graph_;
  const Soc& soc_;
  Diagnostics& diagnostics_;
  std::map<Path, Source> sources_;
};

// "scope 's', member 'm'", for messages.
std::string member_label(const Fusion& fusion, const graph::Node& member);

}  // namespace omc::lower
