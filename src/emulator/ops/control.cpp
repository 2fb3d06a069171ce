// Branches, calls, and the instructions that steer a warp's threads apart and together.
#include "emulator/decoder.h"
#include "emulator/system_calls.h"

namespace warpsmith::emulator {
namespace {

// Gives a handler the lanes in which the instruction's second condition holds too.
template <typename Function>
Handler when(Predicate condition, Function function) {
  return [=](Warp& warp, Mask lanes) {
    lanes &= condition.mask(warp);
    if (lanes != 0) function(warp, lanes);
  };
}

void jump(Warp& warp, Mask lanes, uint32_t target) {
  if (lanes == warp.threads.active()) {
    warp.threads.pc = target;
  } else {
    warp.threads.branch(lanes, target, warp.cluster().shuffled && warp.cluster().random.below(2) == 0);
  }
}

// .DIV and .CONV ask whether the lanes that would jump include all of a mask, or of the warp. With a mask, as with .U,
// the active lanes stay together.
Handler bra(Decoder& d) {
  enum Mode : uint8_t { Plain, Uniform, Diverged, Converged };
  const int mode = d.choose({"", "U", "DIV", "CONV"}, Plain);
  const bool any = d.take("ANY");
  const Predicate first = d.optional_predicate(kTrue), second = d.optional_predicate(kTrue);
  const bool has_mask = d.next_is(isa::Kind::UR);
  const Source32 members = has_mask ? d.inverted() : Source32{.flip = kAllLanes};
  const uint32_t target = d.target();
  return when(first, [=](Warp& warp, Mask lanes) {
    Threads& threads = warp.threads;
    lanes &= second.mask(warp);
    if (lanes == 0) return;
    if (mode == Uniform) {
      if (any || lanes == threads.active()) threads.pc = target;
    } else if (mode == Plain || covers(lanes, members.view(warp)[0] & threads.alive()) == (mode == Converged)) {
      jump(warp, has_mask ? threads.active() : lanes, target);
    }
  });
}

// Sends each lane to its own offset in the code.
void jump_apart(Warp& warp, Mask lanes, const Input& place, uint64_t base) {
  Row targets{};
  for (const uint32_t lane : LanesOf(lanes)) {
    const uint64_t offset = place.pair(warp, lane) + base;
    if (offset % isa::kInstructionBytes != 0 || offset >= warp.device().kernel.code_bytes()) {
      fault(lane, "a jump to {:#x}, which is no instruction of the kernel", place.pair(warp, lane));
    }
    targets[lane] = offset / isa::kInstructionBytes;
  }
  while (lanes != 0) {
    const uint32_t target = targets[first_lane(lanes)];
    const Mask group = lanes_holding(targets, target, lanes);
    warp.threads.branch(group, target, false);
    lanes &= ~group;
  }
}

// BRX, and CALL and RET through a register. The driver's functions return to the address in R20.
Handler indirect(Decoder& d) {
  d.ignore({"REL", "NOINC", "NODEC"});
  const bool absolute = d.take("ABS");
  const Predicate condition = d.optional_predicate(kTrue);
  if (d.next_is(isa::Kind::Target)) {
    return when(condition, [target = d.target()](Warp& warp, Mask lanes) { jump(warp, lanes, target); });
  }
  if (d.next_is(isa::Kind::Imm)) d.refuse_operand();
  const Input place = d.input(2);
  const uint64_t base =
      (d.done() ? 0 : extend(d.operand(isa::Kind::Target).value, 32, true)) - (absolute ? kCodeBase : 0);
  const Input way_back = d.registers(isa::Kind::R, 20, 2);
  return when(condition, [=](Warp& warp, Mask lanes) {
    const uint64_t function = place.pair(warp, first_lane(lanes)) - kSystemCallBase;
    if (!absolute || function > kSystemCalls.size()) return jump_apart(warp, lanes, place, base);
    if (function == kSystemCalls.size()) fault("a call to an external function that the emulator does not have");
    call_system(static_cast<SystemCall>(function), warp, lanes);
    jump_apart(warp, lanes, way_back, 0 - kCodeBase);
  });
}

Handler lepc(Decoder& d) {
  const Outputs<2> out = d.output_pair();
  const std::optional<uint32_t> target = d.done() ? std::nullopt : std::optional(d.target());
  return [=](Warp& warp, Mask lanes) {
    const Words<2> address = split(kCodeBase + uint64_t{target.value_or(warp.threads.pc - 1)} * isa::kInstructionBytes);
    for (size_t i = 0; i < out.size(); ++i) out[i].write(warp, lanes, broadcast(address[i]));
  };
}

Handler exit(Decoder& d) {
  return when(d.optional_predicate(kTrue), [](Warp& warp, Mask lanes) { warp.threads.exit(lanes); });
}

Handler bpt(Decoder& d) {
  d.ignore({"TRAP", "INT"});
  d.optional_immediate(0);
  return [](Warp&, Mask) { fault("trap"); };
}

uint32_t take_barrier(Decoder& d) {
  if (d.peek().reg >= Threads::kBarriers) d.refuse_operand();
  return d.operand(isa::Kind::B).reg;
}

template <void (Threads::*Action)(uint32_t, Mask)>
Handler on_barrier(Decoder& d) {
  const Predicate condition = d.optional_predicate(kTrue);
  const uint32_t barrier = take_barrier(d);
  if (!d.done()) d.target();  // BSSY's, which the GPU does not use either
  return when(condition, [=](Warp& warp, Mask lanes) { (warp.threads.*Action)(barrier, lanes); });
}

Handler bmov(Decoder& d) {
  d.require({"32"});
  if (d.next_is(isa::Kind::B)) {
    const uint32_t barrier = take_barrier(d);
    return [barrier, members = d.input()](Warp& warp, Mask lanes) {
      warp.threads.set_members(barrier, members.row(warp)[first_lane(lanes)]);
    };
  }
  const bool clear = d.take("CLEAR");
  const Output out = d.output();
  return [=, barrier = take_barrier(d)](Warp& warp, Mask lanes) {
    out.write(warp, lanes, broadcast(warp.threads.members(barrier)));
    if (clear) warp.threads.set_members(barrier, 0);
  };
}

Handler warpsync(Decoder& d) {
  const auto kind = static_cast<Threads::Sync>(d.choose({"", "EXCLUSIVE", "COLLECTIVE"}, 0));
  const Predicate condition = d.optional_predicate(kTrue);
  const Input masks = d.take("ALL") ? d.constant(kAllLanes) : d.input();
  const uint32_t after = kind == Threads::Sync::Collective ? d.target() : 0;
  return when(condition,
              [=](Warp& warp, Mask lanes) { warp.threads.synchronize(lanes, masks.row(warp), kind, after); });
}

Handler endcollective(Decoder& d) {
  return when(d.optional_predicate(kTrue), [](Warp& warp, Mask) { warp.threads.end_collective(); });
}

// On the GPU, convergence barriers do not wait for lanes that have yielded. A shuffled run tries both ways, each
// for a stretch: a barrier lets a lock's holder go only once all 31 other lanes are excused together.
Handler yield(Decoder& d) {
  constexpr uint32_t kMeanStretch = 16;  // yields
  d.ignore({"RAND", "WARP", "SYNCS"});
  const Predicate condition = d.optional_predicate(kTrue);
  if (!d.done()) d.input();  // NANOSLEEP's time
  return when(condition, [](Warp& warp, Mask) {
    Cluster& cluster = warp.cluster();
    cluster.yielded = true;
    if (cluster.shuffled && cluster.random.below(kMeanStretch) == 0) warp.waits_for_yielded = !warp.waits_for_yielded;
    warp.threads.yield(!warp.waits_for_yielded);
    warp.turn = std::min(warp.turn, 32U);
  });
}

constexpr auto kSemantics = std::to_array<Semantics>({
    {"NOP ACQBULK PREEXIT PMTRIG", no_effect},
    {"BRA", bra},
    {"BRX BRXU CALL RET", indirect},
    {"LEPC", lepc},
    {"EXIT", exit},
    {"BPT", bpt},
    {"BSSY", on_barrier<&Threads::join_barrier>},
    {"BSYNC", on_barrier<&Threads::wait_at_barrier>},
    {"BREAK", on_barrier<&Threads::leave_barrier>},
    {"BMOV", bmov},
    {"WARPSYNC", warpsync},
    {"ENDCOLLECTIVE", endcollective},
    {"YIELD NANOSLEEP", yield},
});

}  // namespace

std::span<const Semantics> control_semantics() { return kSemantics; }

}  // namespace warpsmith::emulator
