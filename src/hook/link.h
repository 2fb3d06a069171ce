// What cuLink and nvJitLink have in common. We compile each input of PTX to an object, and NVIDIA's linker gets that.
// But a link whose one input is PTX needs no linker: it is a whole program, which compiles to better code. So we hold
// back a first input of PTX until we know whether others follow. The exception is PTX that uses function pointers. In a
// whole program they are numbers that only its own calls understand, and a link promises real addresses, which can pass
// between modules.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "jit/serve.h"

namespace warpsmith::hook {

class Link {
 public:
  struct Ptx {
    std::string text;
    std::vector<std::string> flags;
    // These add to NVIDIA's link, and give its status.
    std::function<int()> add_as_given;
    std::function<int(std::string_view object)> add_object;
  };

  // Each gives the status of NVIDIA's linker, which is 0 for success. A refusal of ours is left in `response`, and
  // nothing more is added after it.
  int add_ptx(Ptx ptx);
  int add_other(const std::function<int()>& add_as_asked);
  // Compiles what was held back. Without a `response` after that, the link is NVIDIA's to complete.
  int complete();

  std::optional<jit::Response> compile(std::string_view ptx, std::vector<std::string> flags) const;

  bool refused() const { return response && response->status != jit::Response::Status::Compiled; }

  jit::Release release;       // of the linker
  bool needs_linker = false;  // whatever comes next is not the whole program
  std::optional<jit::Response> response;
  std::string log;  // from compiling objects

 private:
  int add_held_as_object();

  std::optional<Ptx> held_;
};

}  // namespace warpsmith::hook
