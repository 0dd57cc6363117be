#include "lift/lift.h"

#include "lift/compiled.h"
#include "lift/foreign.h"
#include "lift/understood.h"

namespace omc::lift {

graph::Graph lift(om::File file, const Soc& soc, Memory memory) {
  check_liftable(file);
  return file.models.front().foreign() ? lift_foreign(std::move(file), soc, memory) : lift_own(std::move(file));
}

}  // namespace omc::lift
