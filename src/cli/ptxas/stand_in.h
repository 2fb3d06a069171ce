// warpsmith-ptxas under `exec`. Usually the program asked for a ptxas of its own, and got us. It must then see that
// ptxas's release, so that it writes the PTX that it always did, and that ptxas gets whatever we do not compile.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/ptxas/respond.h"
#include "jit/nvidia.h"

namespace warpsmith::compiler::ptxas {

class StandIn {
 public:
  // Nothing outside `exec`. Removes from `words` those that `exec` put there.
  static std::optional<StandIn> under_exec(std::vector<std::string>& words);

  // These two may turn the process into NVIDIA's ptxas, and so not return.
  void leave_questions_to_nvidia(const Flags& flags) const;
  Response respond(const Flags& flags, const std::string& ptx, std::string_view file);

  std::string version() const;

 private:
  StandIn() = default;

  jit::PtxasVersion version_to_claim() const;
  void keep_input(const Flags& flags, const std::string& ptx);
  void fall_back_on_crash() const;
  [[noreturn]] void hand_on() const;

  jit::Settings settings_;
  std::vector<std::string> words_;
  bool replaces_ = false;      // the program asked for settings_.nvidia_ptxas, and not for us
  bool crashed_ = false;       // this process has started afresh, after a crash
  jit::PtxasVersion claimed_;  // the release that we stand in for; unknown where that is our own
};

}  // namespace warpsmith::compiler::ptxas
