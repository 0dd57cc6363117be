#pragma once

#include <string>
#include <vector>

#include "atc/runner.h"
#include "cli.h"

namespace omc::app {

// --atc and its companions, and those of atc's flags that omc has no use for itself.
class AtcFlags {
 public:
  void declare(Flags& flags);

  // The rest is for after parsing.
  bool drives_atc() const { return !options_.program.empty(); }
  // With every flag of atc's that the user gave, spelled as atc takes it.
  atc::Options options() const;
  // For a compile without atc.
  void warn_of_ignored(Diagnostics& diagnostics) const;

 private:
  void declare_own(Flags& flags);
  void take_unknown(const std::string& text);

  const Flags* flags_ = nullptr;
  atc::Options options_;
};

}  // namespace omc::app
