// The arithmetic around mbarriers, and the barrier of a cluster.
#include "translate/system/system.h"

namespace warpsmith::translate {
namespace {

using ptx::Modifier;

// An mbarrier counts up to this. Its low word has the expected arrivals from bit 1, and its high word the pending ones
// from bit 11, below the phase.
constexpr uint32_t kCountLimit = 1U << 20;
constexpr uint32_t kPendingShift = 11, kPhaseShift = 31;
constexpr uint32_t kLayoutV1 = 1;  // in the low word. Hopper only keeps it

// Selection gets (the guard, address, {the object's two words}).
void initialise(Translator& t, const Statement& s) {
  const Value count = t.binary(Op::Sub, t.b32(kCountLimit), t.read(s[1]));
  const Value low = t.binary(Op::Or, t.binary(Op::Shl, count, 1), s.has(Modifier::LayoutV1) ? kLayoutV1 : 0);
  const Values object{low, t.binary(Op::Shl, count, kPendingShift)};
  issue_in_turns(t, s, step::kServeAlike, std::array{Values{read_shared_address(t, s[0])}, object});
}

// Threads that arrive together get one state, and a mask of those among them that count as earlier.
void arrive_without_completing(Translator& t, const Statement& s) {
  const Value address = read_shared_address(t, s[1]);
  const Value count = t.read(s[2]);
  const Values state = take_turns(t, step::kServeAlike, {count}, [&](Value served, const Values&) {
    return Values{Operation(t, s.spelling).address(address).input(count).output(Type::B64).append(served)};
  });
  t.write(s[0], state[0]);
}

// Selection gets ([address], a word with the phase in its top bit, {time limit}).
void test_phase(Translator& t, const Statement& s) {
  Operation test(t, s.spelling);
  test.address(read_shared_address(t, s[1]));
  const Value phase = t.read(s[2]);
  test.input(s.has(Modifier::Parity) ? t.binary(Op::Shl, phase, kPhaseShift) : t.high(phase));
  test.input(s.operands.size() > 3 ? t.read(s[3]) : Value::None);
  t.write(s[0], test.output(Type::Pred).append(t.guard()));
}

// Selection gets ([address]) -> the state.
void check_layout(Translator& t, const Statement& s) {
  const Value address = read_shared_address(t, s[1]);
  const Value low = t.low(Operation(t, s.spelling).address(address).output(Type::B64).append(t.guard()));
  const Value wanted = t.b32(s.has(Modifier::LayoutV1) ? kLayoutV1 : 0);
  t.write(s[0], t.compare(ir::relation::kEqual, t.binary(Op::And, low, kLayoutV1), wanted));
}

}  // namespace

bool translate_mbarrier(Translator& t, const Statement& s) {
  switch (s.opcode()) {
    case ptx::Opcode::MbarrierInit: initialise(t, s); return true;
    case ptx::Opcode::MbarrierCheckLayout: check_layout(t, s); return true;
    case ptx::Opcode::MbarrierTestWait:
    case ptx::Opcode::MbarrierTryWait: test_phase(t, s); return true;
    case ptx::Opcode::MbarrierPendingCount: {
      const Value arrived = t.binary(Op::And, t.binary(Op::ShrU, t.high(t.read(s[1])), kPendingShift), kCountLimit - 1);
      t.write(s[0], t.binary(Op::Sub, t.b32(kCountLimit), arrived));
      return true;
    }
    case ptx::Opcode::CpAsyncMbarrierArrive:
      take_turns(t, step::kServeAlike, {read_shared_address(t, s[0])}, [&](Value served, const Values& address) {
        Operation arrive(t, s.spelling);
        arrive->effects.flags |= ir::Effects::kConvergent;
        arrive.input(served).input(address).append();
        return Values{};
      });
      return true;
    default:
      if (s.has(Modifier::NoComplete)) arrive_without_completing(t, s);
      return s.has(Modifier::NoComplete);
  }
}

// The cluster's barrier exists only in a launch that has clusters.
void translate_cluster_barrier(Translator& t, const Statement& s) {
  const ir::BlockId clustered = t.f.add_block();
  const ir::BlockId alone = t.f.add_block();
  const ir::BlockId after = t.f.add_block();
  t.branch(read_special(t, ptx::SpecialRegister::IsExplicitCluster, 0, ptx::Type::Pred), clustered, alone);
  t.start(clustered);
  t.intrinsic(s);
  t.jump(after);
  t.start(alone);
  const bool waits = s.opcode() == ptx::Opcode::BarrierClusterWait;
  Operation instead(t, waits ? step::kGatherBlock : step::kGatherWarp);
  instead->effects = effects_of(s.spelling);
  instead.input(t.b32(waits ? 0 : UINT32_MAX)).append();
  t.jump(after);
  t.start(after);
}

}  // namespace warpsmith::translate
