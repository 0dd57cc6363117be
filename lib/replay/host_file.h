#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "replay/host_model.h"

namespace omc::replay {

// The values of one file from launch to launch, whichever of its paths each launch takes.
class HostFile {
 public:
  // Gives the callable of a path of the file.
  using Find = std::function<const Callable&(const analysis::TaskPath&)>;

  HostFile(const Callable& first, const plugin::Plugins& plugins);

  const Callable& callable() const { return *callable_; }
  HostModel& model() { return *model_; }

  // As if the file had just been loaded.
  void begin_order(uint32_t order);
  // Where `given` has no value for an input, that keeps the one which the last launch left there.
  void set_inputs(const std::vector<const std::string*>& given);
  // Moves to the path that the inputs select. False if a host kernel has crashed on the way.
  bool find_path(const Find& find, Mismatches& mismatches);
  // Moves to a path that is known already.
  void move_to(const Callable& path);

 private:
  enum class Attempt : uint8_t { Right, WrongBranch, Crashed };

  void write_inputs();
  Attempt try_path(std::set<analysis::ConditionId>& settled, Mismatches& mismatches);
  uint32_t index_read_by(const om::Op& jump) const;

  const plugin::Plugins& plugins_;
  const Callable* callable_;
  std::unique_ptr<HostModel> model_;
  uint32_t order_ = 0;
  std::vector<std::string> inputs_;                     // of this launch; kept only if the file has branches
  std::map<analysis::ConditionId, uint32_t> branches_;  // the one that each condition picked last
};

}  // namespace omc::replay
