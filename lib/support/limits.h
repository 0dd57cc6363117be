#pragma once

#include <cstddef>
#include <cstdint>

// Bounds on input, far above real use. docs/limits.md lists them.
namespace omc::limits {

constexpr uint64_t kTextFileBytes = uint64_t{1} << 30;  // a description, library, profile or kernel source
constexpr size_t kNesting = 64;                         // JSON values, attributes, ONNX functions and branches
constexpr size_t kNodes = 4'000'000;
constexpr size_t kBuffers = 8'000'000;  // tensors and workspaces
constexpr uint32_t kBlockDim = 65'535;
constexpr uint64_t kKernelBytes = uint64_t{1} << 30;  // one binary
constexpr uint64_t kTilingBytes = uint64_t{1} << 20;  // of one node
constexpr size_t kRank = 32;
constexpr size_t kArgSlots = size_t{1} << 22;     // in one args table, after stars are expanded
constexpr size_t kCopiedPorts = size_t{1} << 22;  // launches times ports, summed over a model's portable nodes
constexpr size_t kPortPairs = 4096;               // alias and in_place pairs of one node
constexpr size_t kSuperKernelStreams = 256;       // stream labels among the members of one SuperKernel
constexpr size_t kNameBytes = 4096;
constexpr uint64_t kTensorBytes = uint64_t{1} << 40;  // with kNodes, keeps any sum of sizes within 64 bits
constexpr double kCostUs = 1e6;                       // with kNodes, keeps any modelled time within 64 bits
constexpr size_t kClockEntries = size_t{1} << 28;     // waits times streams that run side by side, in analysis
constexpr size_t kDataflowEntries = size_t{1} << 26;  // dependencies and tensor uses, in analysis
constexpr size_t kPaths = 4096;                       // that it takes to see each gear and each branch once
constexpr size_t kPathEntries = 6 * kNodes;           // ops and tasks of all those paths
constexpr size_t kPathCombinations = 256;             // of one gear, where its branches depend on one another

constexpr uint64_t kMessageBytes = INT32_MAX;  // an .om's graph or task list; protobuf's own limit
constexpr size_t kOmItems = 4 * kNodes;        // ops, tasks or stored kernels in an .om
constexpr size_t kOmPartitions = 4096;         // per table

// Gears and branches.
constexpr size_t kBranches = 100;      // gears of a model, or branches of one node; atc's limit for gears
constexpr size_t kBranchNesting = 12;  // so that a description of them stays within kNesting
constexpr size_t kLabels = 65'535;     // the runtime's limit for a process

// ONNX import.
constexpr uint64_t kFoldedElements = uint64_t{1} << 16;       // in a tensor that constant folding reads or writes
constexpr uint64_t kFoldedElementsInAll = uint64_t{1} << 25;  // read and written by all the folds of one model
constexpr size_t kSequenceLength = 4096;
constexpr uint32_t kRearrangementDepth = 16;    // folds in a row on one large constant
constexpr uint32_t kRearrangementSteps = 4096;  // all the folds that give one large constant
constexpr int64_t kLoopTrips = 4096;            // of one Loop or Scan
constexpr size_t kUnrolledNodes = 1'000'000;    // made by all the loops of one model

// Annotations.
constexpr size_t kRules = 1024;
constexpr int64_t kPatternMemory = int64_t{1} << 20;    // of one compiled regular expression
constexpr uint64_t kSearchedBytes = uint64_t{1} << 32;  // rules times the bytes of all names and module paths

// Replay.
constexpr uint32_t kReplayRepeats = 1'000'000;       // steps, and orders
constexpr uint64_t kReplayLaunches = 10'000;         // recorded; each gets a folder
constexpr uint64_t kReplayRows = uint64_t{1} << 26;  // tasks and core records of all recorded launches
constexpr uint64_t kTraceCoreBars = 200'000;         // above it, a trace draws each task on one core
constexpr uint64_t kNpyBytes = uint64_t{1} << 34;

}  // namespace omc::limits
