// A Tuning as text, such as "registers=40,prefetch=128".
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "codegen/tuning.h"

namespace warpsmith::compiler {

using codegen::Tuning;

struct Knob {
  std::string_view name;
  uint16_t Tuning::*member;
  std::span<const uint16_t> values;  // if there are none, it takes any from `least` to `most`
  uint16_t least = 0, most = UINT16_MAX;

  bool allows(uint32_t value) const;
};

std::span<const Knob> knobs();

// "default" stands for no change. Throws an Error that lists what is allowed.
Tuning parse_choices(std::string_view text);
std::string format_choices(const Tuning& tuning);

}  // namespace warpsmith::compiler
