#pragma once

#include <cstdint>
#include <optional>

#include "target/core.h"
#include "target/launch_traits.h"
#include "target/soc.h"

namespace omc::timing {

// Modelled time in picoseconds. Integers keep ties exact and results the same on every host.
using Time = int64_t;

Time from_us(double microseconds);
double to_us(Time time);

// All of the chip's memory bandwidth, in percent.
constexpr int16_t kWholeBandwidth = 100;

// A number of cores from each pool, and a share of the one memory bandwidth that all pools draw on.
struct Cores {
  int16_t cube = 0;
  int16_t vector = 0;
  int16_t cpu = 0;
  int16_t bandwidth = 0;  // in percent

  bool fits_in(Cores free) const {
    return cube <= free.cube && vector <= free.vector && cpu <= free.cpu && bandwidth <= free.bandwidth;
  }
  void operator+=(Cores other) { add(other, 1); }
  void operator-=(Cores other) { add(other, -1); }
  bool operator==(const Cores&) const = default;

 private:
  void add(Cores other, int sign) {
    cube = static_cast<int16_t>(cube + sign * other.cube);
    vector = static_cast<int16_t>(vector + sign * other.vector);
    cpu = static_cast<int16_t>(cpu + sign * other.cpu);
    bandwidth = static_cast<int16_t>(bandwidth + sign * other.bandwidth);
  }
};

struct Overheads {
  std::optional<double> launch_us;  // absent: that of the chip's family
  double event_us = 1;              // an assumption: no measurement is public

  double launch_us_on(const Soc& soc) const { return launch_us.value_or(soc.family.launch_us); }
  bool operator==(const Overheads&) const = default;
};

// The machine model of docs/scheduling.md.
struct Machine {
  explicit Machine(const Soc& soc, Overheads overheads = {});

  // The cores that a kernel holds while it runs.
  Cores demand(Core core, uint32_t block_dim, Ratio ratio = {}) const;
  // `cores`, with the share of the bandwidth that a kernel needs to move so many bytes in its time.
  Cores with_bandwidth(Cores cores, uint64_t memory_traffic, double cost_us) const;

  Cores pools;
  Time launch;
  Time event;
  double bytes_per_us;  // the whole bandwidth
};

}  // namespace omc::timing
