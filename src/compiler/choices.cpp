#include "compiler/choices.h"

#include <algorithm>

#include "machine/machine.h"
#include "support/error.h"
#include "support/text.h"

namespace warpsmith::compiler {
namespace {

constexpr uint16_t kSwitch[] = {0, 1};
constexpr uint16_t kEagerness[] = {0, 1, 2};
constexpr uint16_t kWindows[] = {3, 12, 32};
constexpr uint16_t kPercentages[] = {0, 50, 100, 200, 400};
constexpr uint16_t kPipelines[] = {0, 2, 8};
constexpr uint16_t kYieldings[] = {0, 1, 2, 3};
constexpr uint16_t kPrefetches[] = {0, 128, 256};
constexpr uint16_t kEvictions[] = {0, 1, 2, 3, 4, 5};
constexpr uint16_t kStoreEvictions[] = {0, 1, 3};
constexpr uint16_t kTrips[] = {0, 1, 4};
constexpr uint16_t kLoads[] = {1, 4, 16};
constexpr uint16_t kInterleavings[] = {0, 2, 4, 8, 16, 32, 64};
constexpr uint16_t kRows[] = {2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096};
constexpr uint16_t kMerges[] = {1, 2, 4, 8, 16};
constexpr uint16_t kKnowns[] = {0, 1, 2, 3, 4};

constexpr Knob kKnobs[] = {
    {"registers", &Tuning::registers, {}, machine::kLeastRegisters, 255},
    {"reserve", &Tuning::reserve, {}, 0, 255},
    {"prefetch", &Tuning::prefetch, kPrefetches},
    {"eviction", &Tuning::eviction, kEvictions},
    {"eviction-skips", &Tuning::eviction_skips, {}},
    {"store-eviction", &Tuning::store_eviction, kStoreEvictions},
    {"ahead-x", &Tuning::ahead_x, {}},
    {"ahead-y", &Tuning::ahead_y, {}},
    {"ahead-z", &Tuning::ahead_z, {}},
    {"ahead-trips", &Tuning::ahead_trips, kTrips},
    {"early", &Tuning::early, kTrips},
    {"ahead-loads", &Tuning::ahead_loads, kLoads},
    {"ahead-skips", &Tuning::ahead_skips, {}},
    {"interleave", &Tuning::interleave, kInterleavings},
    {"row", &Tuning::row, kRows},
    {"merge", &Tuning::merge, kMerges},
    {"known", &Tuning::known, kKnowns},
    {"unroll", &Tuning::unroll, kPercentages},
    {"if-convert", &Tuning::if_convert, kPercentages},
    {"pipeline", &Tuning::pipeline, kPipelines},
    {"window", &Tuning::window, kWindows},
    {"urgent-math", &Tuning::urgent_math, kSwitch},
    {"alu-first", &Tuning::alu_first, kEagerness},
    {"mma-gaps", &Tuning::mma_gaps, kSwitch},
    {"order", &Tuning::order, {}},
    {"reorder", &Tuning::reorder, {}},
    {"yielding", &Tuning::yielding, kYieldings},
    {"pace", &Tuning::pace, kSwitch},
    {"hoist", &Tuning::hoist, kSwitch},
    {"advance", &Tuning::advance, kSwitch},
    {"guard", &Tuning::guard, kSwitch},
    {"promote", &Tuning::promote, kSwitch},
    {"balance", &Tuning::balance, kSwitch},
};

const Knob& find_knob(std::string_view name) {
  std::string names;
  for (const Knob& knob : kKnobs) {
    if (knob.name == name) return knob;
    add_to_list(names, knob.name);
  }
  fail("'{}' is not a choice; there are {}", name, names);
}

uint16_t parse_value(const Knob& knob, std::string_view text) {
  if (const auto value = parse_number<uint16_t>(text); value && knob.allows(*value)) return *value;
  std::string values;
  for (const uint16_t one : knob.values) add_to_list(values, std::to_string(one));
  fail("'{}' takes {}, not '{}'", knob.name,
       values.empty() ? fmt::format("{} to {}", knob.least, knob.most) : "one of " + values, text);
}

}  // namespace

bool Knob::allows(uint32_t value) const {
  return values.empty() ? least <= value && value <= most : std::ranges::find(values, value) != values.end();
}

std::span<const Knob> knobs() { return kKnobs; }

Tuning parse_choices(std::string_view text) {
  Tuning tuning;
  if (text == "default") return tuning;
  for (const std::string_view choice : split(text, ", ")) {
    const std::string_view name = choice.substr(0, choice.find('='));
    const Knob& knob = find_knob(name);
    tuning.*knob.member = parse_value(knob, choice.substr(std::min(name.size() + 1, choice.size())));
  }
  return tuning;
}

std::string format_choices(const Tuning& tuning) {
  constexpr Tuning kUsual;
  std::string text;
  for (const Knob& knob : kKnobs) {
    if (tuning.*knob.member == kUsual.*knob.member) continue;
    add_to_list(text, fmt::format("{}={}", knob.name, tuning.*knob.member), ",");
  }
  return text.empty() ? "default" : text;
}

}  // namespace warpsmith::compiler
