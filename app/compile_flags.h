#pragma once

#include <optional>
#include <string>

#include "atc_flags.h"
#include "cli.h"
#include "driver/compile.h"

namespace omc::app {

// What `omc compile` and atc's spelling of it share.
class CompileFlags {
 public:
  // Declares all but the model and the output.
  void declare(Flags& flags);
  Exit run(Diagnostics& diagnostics);

  driver::CompileOptions options;
  AtcFlags atc;
  bool json = false;  // how to print the summary

 private:
  void declare_streams(Flags& flags);
  void declare_atc(Flags& flags);
  void ask_for_streams(const std::string& flag, uint64_t count);

  driver::Compiled compiled_;  // kept until the process ends, which frees it much faster
  std::string streams_flag_;   // the one that set options.plan.parallel_streams
  bool display_model_info_ = false;
};

}  // namespace omc::app
