#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "om/args_table.h"
#include "plugin/plugins.h"
#include "replay/callable.h"
#include "replay/host_memory.h"
#include "replay/mismatch.h"

namespace omc::replay {

// A callable with real memory: its arena, weights and tiling copies, and an args table for each host kernel.
class HostModel {
 public:
  // Every kernel must have a host implementation. Throws an Error if a tensor lies outside the memory.
  HostModel(const Callable& callable, const plugin::Plugins& plugins);

  // Fills the arena with junk that depends on the order, so that reading what nobody wrote shows in the outputs.
  void scramble(uint32_t order);
  void write(const Port& port, std::string_view data);
  std::string_view read(const Port& port) const;
  // False if its host kernel has crashed. Then no plugin may be called again.
  bool run(ActorId actor, Mismatches& mismatches);

 private:
  // Where the parts of the memory start.
  struct Regions {
    explicit Regions(const om::Model& model);

    uint64_t arena = 0;
    uint64_t weights = 0;
    std::vector<uint64_t> tilings;
    uint64_t runtime = 0;  // zeros, for the addresses that only a device has
    uint64_t size = 0;
  };
  struct Call {
    const plugin::HostKernel* kernel = nullptr;  // null for a copy, and for a SuperKernel as a whole
    std::vector<uint64_t> words;                 // the args, and then their descriptor blocks
    size_t arg_count = 0;
    std::vector<om::Slot> slots;  // what the first of the args are
    std::vector<Grant> grants;    // a copy has its source and its destination
  };

  ByteRange locate(uint64_t offset, uint64_t size, bool in_weights) const;
  ByteRange locate(const Port& port) const { return locate(port.offset, port.type.bytes(), port.in_weights); }
  void load_task(TaskId id, const plugin::Plugins& plugins);
  void load_copy(const om::Task& task, Call& call) const;
  void load_args(std::span<const om::Slot> slots, const om::ArgsTable& table, std::string_view tail, Call& call) const;
  uint64_t word_of(const om::Slot& slot) const;
  std::vector<Grant> grants_of(const analysis::Actor& actor) const;
  TensorType type_of(const om::Slot& slot) const;
  plugin::HostLaunch launch_of(ActorId id) const;
  bool run_kernel(ActorId id, Mismatches& mismatches);
  void save_tensors(ActorId writer);

  const Callable& callable_;
  const om::Model& model_;
  const Soc& soc_;
  Regions regions_;
  HostMemory memory_;
  IdVector<ActorId, Call> calls_;
  std::multimap<ActorId, const Port*> to_save_;    // by Port::saved_after
  std::map<std::string_view, std::string> saved_;  // by name
};

}  // namespace omc::replay
