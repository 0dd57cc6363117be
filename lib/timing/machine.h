#pragma once

#include <cstdint>

#include "target/core.h"
#include "target/launch_traits.h"
#include "target/soc.h"

namespace omc::timing {

// Modelled time in picoseconds. Integers keep ties exact and results the same on every host.
using Time = int64_t;

Time from_us(double microseconds);
double to_us(Time time);

// A number of cores from each pool.
struct Cores {
  int16_t cube = 0;
  int16_t vector = 0;
  int16_t cpu = 0;

  bool fits_in(Cores free) const { return cube <= free.cube && vector <= free.vector && cpu <= free.cpu; }
  void operator+=(Cores other) { add(other, 1); }
  void operator-=(Cores other) { add(other, -1); }
  bool operator==(const Cores&) const = default;

 private:
  void add(Cores other, int sign) {
    cube = static_cast<int16_t>(cube + sign * other.cube);
    vector = static_cast<int16_t>(vector + sign * other.vector);
    cpu = static_cast<int16_t>(cpu + sign * other.cpu);
  }
};

struct Overheads {
  double launch_us = 2;  // follows a published empty-kernel time on the Ascend 950
  double event_us = 1;   // an assumption: no measurement is public

  bool operator==(const Overheads&) const = default;
};

// The machine model of docs/scheduling.md.
struct Machine {
  explicit Machine(const Soc& soc, Overheads overheads = {});

  // The cores that a kernel holds while it runs.
  Cores demand(Core core, uint32_t block_dim, Ratio ratio = {}) const;

  Cores pools;
  Time launch;
  Time event;
};

}  // namespace omc::timing
