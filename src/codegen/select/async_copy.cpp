// Asynchronous copies, a thread's own and bulk ones, and the groups that they are awaited in.
#include "codegen/select/system.h"

namespace warpsmith::codegen {
namespace {

using ptx::Modifier;

constexpr unsigned kSharedOffsetBits = 20, kGlobalOffsetBits = 12;
constexpr uint32_t kMostPendingGroups = 63;
constexpr int kPaddingLoads = 3;

// Whether a value can only be 0 or `size`.
bool all_or_nothing(const Selector& s, Value value, uint32_t size) {
  return (s.known(value).highest(ir::Type::B32) & ~uint64_t{size}) == 0;
}

// For such a value, where it is not 0. Choices between a constant and 0 give their predicates.
Src not_zero(Selector& s, Value value) {
  if (const auto constant = s.constant_of(value)) return s.constant(*constant != 0 ? 1 : 0, File::P);
  const ir::Inst& inst = s.f[value];
  if (inst.op == ir::Op::Select) {
    const auto yes = s.constant_of(inst.args[1]);
    const auto no = s.constant_of(inst.args[2]);
    if (yes && no && (*yes == 0) != (*no == 0))
      return *no == 0 ? s.predicate(inst.args[0]) : !s.predicate(inst.args[0]);
  }
  return s.compare(ir::relation::kNotEqual, s.word(value), s.constant(0));
}

// ptxas puts loads that never run between any other use of shared memory and a copy into it.
void pad_after_shared_access(Selector& s) {
  for (auto id = s.into->rbegin(); id != s.into->rend(); ++id) {
    const Inst& inst = s.m[*id];
    if (inst.opcode.op == isa::Op::LDGSTS) return;
    if (((inst.effects.reads | inst.effects.writes) & ir::state::kShared) != 0) break;
  }
  for (int i = 0; i < kPaddingLoads; ++i) {
    const InstId load = s.emit("LDS"_op, {RZ, mem({})}, s.constant(0, File::P));
    s.m[load].effects = {.writes = ir::state::kShared | ir::state::kOrder};
  }
}

void select_copy(Selector& s, const Intrinsic& call) {
  const auto size = static_cast<uint32_t>(*s.constant_of(call[2]));
  const bool hinted = call.has(Modifier::L2CacheHint);
  isa::Opcode opcode = "LDGSTS.E"_op + when(call.has(Modifier::Cg), Mod::BYPASS) + prefetch_modifier(call.spelling) +
                       size_modifier(size);
  Address source = address_within(s, call[1], kGlobalOffsetBits);
  Arg reads = PT;
  if (call.inputs() > (hinted ? 4 : 3)) {
    const Value limit = call[3];
    const bool is_predicate = s.f[limit].type == ir::Type::Pred;
    reads = pred(is_predicate ? !s.predicate(limit) : not_zero(s, limit));
    if (!is_predicate && !all_or_nothing(s, limit, size)) {
      // The low bits of the address say how many bytes to fill with zeros.
      const Reg missing =
          s.logic(0xc0, s.add(-in_register(s, s.word(limit)), s.constant(size)), s.constant(size - 1), s.constant(0));
      source.base = s.add(source.base, Pair{missing, s.constant(0)});
      opcode += Mod::ZFILL;
    }
  }
  source.descriptor = hinted ? s.pair(call.operands.back()) : s.global_descriptor();
  const Address destination = address_within(s, call[0], kSharedOffsetBits);
  pad_after_shared_access(s);
  s.act(opcode, {mem(destination), mem(source), reads});
}

void wait_for_groups(Selector& s, uint64_t pending) {
  s.act("DEPBAR.LE"_op,
        {literal({.kind = isa::Kind::Scoreboard}), imm(std::min<uint64_t>(pending, kMostPendingGroups))});
}

Mod space_letter(ptx::Space space) { return space == ptx::Space::Global ? Mod::G : Mod::S; }

isa::Opcode with_element_type(isa::Opcode opcode, ptx::Type type) {
  switch (type) {
    case ptx::Type::S32: return opcode + Mod::S32;
    case ptx::Type::S64: return opcode + Mod::S64;
    case ptx::Type::B64:
    case ptx::Type::U64: return opcode + Mod::U64;
    case ptx::Type::F16: return opcode + Mod::F16 + Mod::RN;
    case ptx::Type::Bf16: return opcode + Mod::BF16 + Mod::RN;
    case ptx::Type::F32: return opcode + Mod::F32 + Mod::RN;
    case ptx::Type::F64: return opcode + Mod::F64 + Mod::RN;
    default: return opcode;
  }
}

isa::Opcode bulk_opcode(const ptx::Spelling& spelling) {
  constexpr std::array kRanks{Mod::None, Mod::N1D, Mod::N2D, Mod::N3D, Mod::N4D, Mod::N5D};
  const auto between = [&](isa::Opcode opcode) {
    return opcode + space_letter(spelling.spaces[0]) + space_letter(spelling.spaces[1]);
  };
  const auto tensor = [&](isa::Opcode opcode) {
    return opcode + kRanks[spelling.dimensions] +
           when(spelling.has(Modifier::Im2col) || spelling.has(Modifier::Im2colNoOffs), Mod::IM2COL);
  };
  const Mod multicast = when(spelling.has(Modifier::MulticastCluster), Mod::MULTICAST);
  const auto scoped = [&](isa::Opcode opcode) {
    return spelling.scope == ptx::Scope::None ? opcode : opcode + Mod::STRONG + scope_modifier(spelling.scope);
  };
  switch (spelling.opcode) {
    case ptx::Opcode::CpAsyncBulk: return scoped(between("UBLKCP"_op) + multicast);
    case ptx::Opcode::CpAsyncBulkPrefetch: return "UBLKPF.L2"_op;
    case ptx::Opcode::CpReduceAsyncBulk:
      return scoped(with_element_type(between("UBLKRED"_op) + operator_modifier(spelling), spelling.type()));
    case ptx::Opcode::CpAsyncBulkPrefetchTensor: return tensor("UTMAPF.L2"_op);
    case ptx::Opcode::CpReduceAsyncBulkTensor: return tensor("UTMAREDG"_op) + operator_modifier(spelling);
    default: return tensor(spelling.space() == ptx::Space::Global ? "UTMASTG"_op : "UTMALDG"_op) + multicast;
  }
}

}  // namespace

void select_async_copy(Selector& s, const Intrinsic& call) {
  switch (call.spelling.opcode) {
    case ptx::Opcode::CpAsync: select_copy(s, call); break;
    case ptx::Opcode::CpAsyncCommitGroup: s.act("LDGDEPBAR"_op, {}); break;
    case ptx::Opcode::CpAsyncWaitAll:
      s.act("LDGDEPBAR"_op, {});
      wait_for_groups(s, 0);
      break;
    case ptx::Opcode::CpAsyncWaitGroup: wait_for_groups(s, *s.constant_of(call[0])); break;
    case ptx::Opcode::CpAsyncBulkCommitGroup: s.act("UTMACMDFLUSH"_op, {}); break;
    default:
      wait_for_groups(s, *s.constant_of(call[0]));
      if (!call.has(Modifier::Read)) acquire(s, ptx::Scope::Gpu);
  }
}

// The inputs are as translate/system/bulk_copy.cpp lays them out.
void select_bulk_copy(Selector& s, const Intrinsic& call) {
  const std::vector<Reg> first = s.words(call.input(1));
  const std::vector<Reg> second = s.words(call.input(2));
  Address policy;
  std::vector<Arg> args{umem(first)};
  if (!second.empty()) args.push_back(umem(second));
  if (!call.input(3).empty()) args.push_back(ureg(s.word(call[3])));
  if (!call.input(4).empty()) {
    policy.descriptor = {s.word(call.input(4)[0]), s.word(call.input(4)[1])};
    args.push_back(mem(policy));
  }
  act_where(s, s.predicate(call[0]), bulk_opcode(call.spelling), args);
}

}  // namespace warpsmith::codegen
