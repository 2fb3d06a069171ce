// Loads and stores in every space, with their cache hints, and the instructions that only steer caches.
#include "codegen/select/system.h"

namespace warpsmith::codegen {
namespace {

using ir::Space;
using ptx::Modifier;

constexpr uint8_t kConstantBank = 3;
constexpr unsigned kConstantOffsetBits = 16;

Mod eviction_modifier(const ptx::Spelling& spelling) {
  constexpr Choice kChoices[] = {
      {Modifier::L1EvictLast, Mod::EL},  {Modifier::L1EvictFirst, Mod::EF}, {Modifier::L1EvictUnchanged, Mod::EU},
      {Modifier::L1NoAllocate, Mod::NA}, {Modifier::Cs, Mod::EF},           {Modifier::Lu, Mod::LU}};
  return choose_modifier(spelling, kChoices);
}

// The old cache operators name the level at which an access is coherent, as a scope does.
Mod coherence(const ptx::Spelling& spelling) {
  constexpr Choice kChoices[] = {{Modifier::Volatile, Mod::SYS}, {Modifier::Ca, Mod::SM},  {Modifier::Wb, Mod::SM},
                                 {Modifier::Cg, Mod::GPU},       {Modifier::Cv, Mod::SYS}, {Modifier::Wt, Mod::SYS}};
  return spelling.scope == ptx::Scope::None ? choose_modifier(spelling, kChoices) : scope_modifier(spelling.scope);
}

isa::Opcode with_hints(isa::Opcode opcode, const ir::Operation& access) {
  constexpr Mod kEvictions[] = {Mod::None, Mod::EF, Mod::None, Mod::NA, Mod::None, Mod::None};
  const ptx::Spelling* spelling = access.spelling;
  if (spelling == nullptr) return opcode;
  const Mod eviction = access.eviction == ir::Eviction::AsWritten ? eviction_modifier(*spelling)
                                                                  : kEvictions[static_cast<size_t>(access.eviction)];
  opcode = opcode + eviction + prefetch_modifier(*spelling);
  if (spelling->has(Modifier::Nc)) return opcode + Mod::CONSTANT;
  const Mod level = coherence(*spelling);
  return level == Mod::None ? opcode : opcode + (spelling->has(Modifier::Mmio) ? Mod::MMIO : Mod::STRONG) + level;
}

isa::Opcode opcode_of(const ir::Operation& access, bool loads) {
  switch (access.space) {
    case Space::Shared: return loads ? "LDS"_op : "STS"_op;
    case Space::Local: return loads ? "LDL"_op : "STL"_op;
    case Space::Global: return with_hints(loads ? "LDG.E"_op : "STG.E"_op, access);
    default: return with_hints(loads ? "LD.E"_op : "ST.E"_op, access);
  }
}

Address address_of(Selector& s, const ir::Operation& access, Value value, Value policy) {
  if (access.space == Space::Shared) return shared_address(s, value);
  if (access.space == Space::Local) return s.address(value);
  Address address = wide_address(s, value, access.space, policy);
  if (access.spelling != nullptr && access.spelling->has(Modifier::Mmio)) address.descriptor = {};
  return address;
}

void load_constant(Selector& s, Value value, const ir::Operation& access) {
  const ir::Inst& inst = s.f[value];
  const uint8_t bank = access.space == Space::Const ? kConstantBank : 0;
  const Value pointer = s.f.operands(inst)[0];
  if (const auto at = s.constant_of(pointer);
      at && access.bytes >= 4 && *at + access.bytes <= 0x10000 && *at % 4 == 0) {
    for (uint32_t i = 0; i < inst.results; ++i) s.bind(ir::result(value, i), s.bank(bank, *at + 4 * i));
    return;
  }
  const std::vector<Reg> words = s.results(value, inst.results);
  Address address = address_within(s, pointer, kConstantOffsetBits);
  // The widest load takes two instructions, and the second one's offset must fit as well.
  if (address.offset + access.bytes > 1 << (kConstantOffsetBits - 1)) address = {.base = {s.word(pointer)}};
  const isa::Opcode opcode = "LDC"_op + size_modifier(std::min<unsigned>(access.bytes, 8), access.sign_extends);
  for (size_t i = 0; i < words.size(); i += 2, address.offset += 8) {
    s.act(opcode, {def(Run(words).subspan(i, std::min<size_t>(words.size(), 2))), cbank(bank, address)});
  }
}

}  // namespace

Mod size_modifier(unsigned bytes, bool sign_extends) {
  switch (bytes) {
    case 1: return sign_extends ? Mod::S8 : Mod::U8;
    case 2: return sign_extends ? Mod::S16 : Mod::U16;
    case 8: return Mod::N64;
    case 16: return Mod::N128;
    default: return Mod::None;
  }
}

Mod prefetch_modifier(const ptx::Spelling& spelling) {
  constexpr Choice kChoices[] = {
      {Modifier::L264B, Mod::LTC64B}, {Modifier::L2128B, Mod::LTC128B}, {Modifier::L2256B, Mod::LTC256B}};
  return choose_modifier(spelling, kChoices);
}

Address address_within(Selector& s, Value value, unsigned offset_bits, bool indexed) {
  const Address address = s.address(value, indexed);
  const int32_t limit = 1 << (offset_bits - 1);
  if (-limit <= address.offset && address.offset < limit) return address;
  return {.base = s.f[value].type == ir::Type::B64 ? s.pair(value) : Pair{s.word(value)}};
}

Address wide_address(Selector& s, Value value, Space space, Value policy) {
  if (space == Space::SharedCluster) {
    // No offset is folded: it would carry into the high word where the 32-bit sum wraps.
    return {.base = {s.word(value), read_hardware(s, isa::SpecialRegister::SWinHi)}};
  }
  Address address = s.address(value);
  address.descriptor = policy == Value::None ? s.global_descriptor() : s.pair(policy);
  return address;
}

Address shared_address(Selector& s, Value value) {
  return s.f[value].type == ir::Type::B64 ? Address{.base = {s.pair(value)[0]}} : s.address(value, true);
}

void select_access(Selector& s, Value value) {
  const ir::Inst& inst = s.f[value];
  const ir::Operation& access = s.f.operation(inst);
  if (access.space == Space::Const || access.space == Space::Param) return load_constant(s, value, access);
  const bool loads = inst.op == ir::Op::Load;
  const auto operands = s.f.operands(inst);
  const size_t stored = loads ? 0 : (access.bytes + 3) / 4;
  const Address address =
      address_of(s, access, operands[0], operands.size() > 1 + stored ? operands.back() : Value::None);
  const isa::Opcode opcode = opcode_of(access, loads) + size_modifier(access.bytes, access.sign_extends);
  if (loads) {
    s.act(opcode, {def(s.results(value, inst.results)), mem(address)});
    if (access.spelling != nullptr) acquire_after(s, *access.spelling, access.spelling->scope);
  } else {
    const std::vector<Reg> words = s.words(operands.subspan(1, stored));
    if (access.spelling != nullptr) release_before(s, *access.spelling, access.spelling->scope);
    s.act(opcode, {mem(address), reg(words)});
  }
}

void select_cache_control(Selector& s, const Intrinsic& call) {
  if (call.has(Modifier::Tensormap)) {
    act_where(s, s.predicate(call[0]), "UTMACCTL.PF"_op, {umem(s.words(call.input(1)))});
    return;
  }
  const ptx::Opcode opcode = call.spelling.opcode;
  const Mod action = opcode == ptx::Opcode::Discard         ? Mod::RML2
                     : opcode == ptx::Opcode::Applypriority ? Mod::DML2
                     : call.has(Modifier::L2EvictLast)      ? Mod::PML2
                     : call.has(Modifier::L1)               ? Mod::PF1
                                                            : Mod::PF2;
  Address address = s.address(call[0]);
  if (address.offset % 4 != 0) address = address_within(s, call[0], 1);
  s.act((call.spelling.space() == ptx::Space::Local ? "CCTLL"_op : "CCTL.E"_op) + action, {mem(address)});
}

}  // namespace warpsmith::codegen
