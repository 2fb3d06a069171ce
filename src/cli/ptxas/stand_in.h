// warpsmith-ptxas under `exec`. Usually the program asked for a ptxas of its own, and got us. It must then see that
// ptxas's release, so that it writes the PTX that it always did, and that ptxas gets whatever we do not compile.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/ptxas/respond.h"
#include "jit/settings.h"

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

  void keep_input(const Flags& flags, const std::string& ptx);
  void fall_back_on_crash() const;
  [[noreturn]] void hand_on() const;

  jit::Settings settings_;
  std::vector<std::string> words_;
  bool replaces_ = false;  // the program asked for settings_.nvidia_ptxas, and not for us
  bool crashed_ = false;   // this process has started afresh, after a crash
  int release_ = 0;        // of the ptxas that we replace
};

}  // namespace warpsmith::compiler::ptxas
