#include "tune/space.h"

#include <algorithm>
#include <bit>

#include "compiler/choices.h"
#include "opt/memory/steer.h"

namespace warpsmith::tune {
namespace {

using Member = uint16_t Tuning::*;

constexpr uint32_t kLeastRegisters = 32;  // below this, nothing more becomes resident
constexpr uint64_t kSmallArray = 8;       // times smaller than the largest
constexpr Member kAxes[] = {&Tuning::ahead_x, &Tuning::ahead_y, &Tuning::ahead_z};

class Space {
 public:
  Space(const Tuning& from, const Situation& situation)
      : from_(from),
        machine_(situation.machine),
        recorded_(situation.recorded),
        launch_(recorded_.launch),
        image_(situation.image),
        threads_(static_cast<uint32_t>(launch::volume(launch_.block))),
        resident_(situation.occupancy().blocks) {
    vary_registers();
    vary_merging();
    vary(&Tuning::known);
    vary_block_order();
    for (const Member member : {&Tuning::eviction, &Tuning::yielding, &Tuning::prefetch, &Tuning::window,
                                &Tuning::unroll, &Tuning::pipeline, &Tuning::if_convert, &Tuning::alu_first,
                                &Tuning::mma_gaps, &Tuning::balance, &Tuning::guard, &Tuning::promote}) {
      vary(member);
    }
    vary_reserve();
    vary_lookahead();
    for (const Member member :
         {&Tuning::store_eviction, &Tuning::urgent_math, &Tuning::advance, &Tuning::pace, &Tuning::hoist}) {
      vary(member);
    }
    if (from.eviction != 0) vary_arrays(&Tuning::eviction_skips);
    std::erase(all, from);
  }

  std::vector<Tuning> all;

 private:
  static const compiler::Knob& knob_of(Member member) {
    return *std::ranges::find(compiler::knobs(), member, &compiler::Knob::member);
  }

  Tuning& set(Member member, uint32_t value) {
    all.emplace_back(from_).*member = static_cast<uint16_t>(value);
    return all.back();
  }

  void vary(Member member) {
    for (const uint16_t value : knob_of(member).values) set(member, value);
  }

  void halve_and_double(Member member) {
    for (const uint32_t value : {from_.*member / 2, from_.*member * 2}) {
      if (knob_of(member).allows(value)) set(member, value);
    }
  }

  opt::Arrays array_of(const launch::Pointer& pointer) const {
    return opt::array_at(image_.parameters[pointer.parameter].offset + pointer.at);
  }

  void vary_arrays(Member skips) {
    for (const launch::Pointer& pointer : launch_.pointers) set(skips, from_.*skips ^ array_of(pointer));
  }

  // The top of each occupancy step that is near the present count, nearest first.
  void vary_registers() {
    const auto now = static_cast<int>(image_.registers);
    std::vector<int> steps;
    for (uint32_t blocks = 1; blocks <= machine_.max_blocks; ++blocks) {
      const uint32_t most = machine::most_registers(machine_, threads_, blocks);
      if (most >= kLeastRegisters && 2 * most >= image_.registers) steps.push_back(static_cast<int>(most));
    }
    steps.erase(std::unique(steps.begin(), steps.end()), steps.end());
    std::ranges::stable_sort(steps, {}, [now](int step) { return std::abs(step - now); });
    for (const int step : steps) set(&Tuning::registers, step).reserve = 0;
  }

  // Enough blocks must be left for each SM to have one.
  void vary_merging() {
    if (launch_.cluster || launch_.cooperative) return;
    for (const uint16_t count : knob_of(&Tuning::merge).values) {
      const bool fits = launch_.grid[0] >= count && launch::volume(launch_.grid) / count >= machine_.sms;
      if (fits || count == 1) set(&Tuning::merge, count);
    }
  }

  void vary_reserve() {
    for (const uint32_t quarters : {3, 2}) {
      set(&Tuning::reserve, machine::most_registers(machine_, threads_, resident_ * quarters / 4));
    }
    set(&Tuning::reserve, 0);
  }

  // Many warps share each line of a small array. L1 serves their loads, but each prefetch would go to L2.
  opt::Arrays small_arrays() const {
    uint64_t largest = 0;
    for (const launch::RecordedBuffer& buffer : recorded_.buffers) largest = std::max(largest, buffer.size);
    opt::Arrays small = 0;
    for (const launch::Pointer& pointer : launch_.pointers) {
      if (recorded_.buffers[pointer.buffer].size < largest / kSmallArray) small |= array_of(pointer);
    }
    return small;
  }

  // A share of the blocks that run at once, counted along the slowest axis that it reaches.
  void vary_distance() {
    for (const uint32_t share : {2, 8}) {
      uint32_t distance = resident_ * machine_.sms / share;
      size_t axis = 0;
      for (; axis < 2 && distance >= launch_.grid[axis]; ++axis) distance /= launch_.grid[axis];
      if (distance < launch_.grid[axis]) set(kAxes[axis], distance);
    }
  }

  void vary_lookahead() {
    const size_t first = all.size();
    vary(&Tuning::ahead_trips);
    vary(&Tuning::early);
    const auto* axis = std::ranges::find_if(kAxes, [this](Member member) { return from_.*member != 0; });
    axis == std::end(kAxes) ? vary_distance() : halve_and_double(*axis);
    if (axis != std::end(kAxes) || from_.ahead_trips != 0 || from_.early != 0) {
      vary(&Tuning::ahead_loads);
      vary_arrays(&Tuning::ahead_skips);
      return;
    }
    for (Tuning& tuning : std::span(all).subspan(first)) {
      if (tuning != from_) tuning.ahead_skips = small_arrays();
    }
  }

  void vary_block_order() {
    if (from_.interleave != 0) {
      halve_and_double(&Tuning::interleave);
      halve_and_double(&Tuning::row);
      return;
    }
    const auto [x, y, z] = launch_.grid;
    const auto whole_row =
        static_cast<uint16_t>(std::min<uint32_t>(std::bit_floor(x), knob_of(&Tuning::row).values.back()));
    for (const uint32_t rows : {16, 4}) {
      if (y >= rows && x > 1) set(&Tuning::interleave, rows).row = whole_row;
      for (const uint16_t row : {1024, 64, 8}) {
        if (y == 1 && rows * row <= x) set(&Tuning::interleave, rows).row = row;
      }
    }
  }

  const Tuning& from_;
  const machine::Machine& machine_;
  const launch::Case& recorded_;
  const launch::Launch& launch_;
  const cubin::Function& image_;
  const uint32_t threads_, resident_;
};

}  // namespace

machine::Occupancy Situation::occupancy() const {
  const launch::Launch& launch = recorded.launch;
  return machine::occupancy(machine, {image.registers, static_cast<uint32_t>(launch::volume(launch.block)),
                                      image.shared_bytes + launch.dynamic_shared});
}

std::vector<Tuning> changes(const Tuning& from, const Situation& situation) { return Space(from, situation).all; }

Tuning merge(const Tuning& onto, const Tuning& from, const Tuning& changed) {
  Tuning sum = onto;
  for (const compiler::Knob& knob : compiler::knobs()) {
    if (changed.*knob.member == from.*knob.member) continue;
    if (onto.*knob.member != from.*knob.member) return onto;
    sum.*knob.member = changed.*knob.member;
  }
  return sum;
}

bool includes(const Tuning& tuning, const Tuning& part) {
  return std::ranges::all_of(compiler::knobs(), [&](const compiler::Knob& knob) {
    return part.*knob.member == Tuning().*knob.member || part.*knob.member == tuning.*knob.member;
  });
}

bool is_modelled(const Tuning& a, const Tuning& b) {
  Tuning alike = a;
  for (const Member member :
       {&Tuning::registers, &Tuning::window, &Tuning::urgent_math, &Tuning::alu_first, &Tuning::order, &Tuning::guard,
        &Tuning::promote, &Tuning::balance, &Tuning::hoist, &Tuning::yielding, &Tuning::pace, &Tuning::reorder}) {
    alike.*member = b.*member;
  }
  return alike == b;
}

}  // namespace warpsmith::tune
