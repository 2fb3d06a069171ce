// Textures and surfaces, with their operands as translate/system/image.cpp lays them out.
#include "codegen/select/system.h"

namespace warpsmith::codegen {
namespace {

using ptx::Modifier;

enum Input : uint8_t { kHandle, kCoordinates, kSecond, kOffsets, kDepth };

// ptxas never names RZ for a run that the texture unit reads.
std::vector<Reg> run_of(Selector& s, const Intrinsic& call, Input input) {
  std::vector<Reg> words = s.words(call.input(input));
  for (Reg& word : words) word = in_register(s, word).reg;
  return words;
}

Mod texture_geometry(const Intrinsic& call) {
  constexpr Choice kGeometries[] = {{Modifier::Geom3d, Mod::N3D},       {Modifier::GeomA1d, Mod::ARRAY_1D},
                                    {Modifier::GeomA2d, Mod::ARRAY_2D}, {Modifier::GeomA2dms, Mod::ARRAY_2D},
                                    {Modifier::Cube, Mod::CUBE},        {Modifier::Acube, Mod::ARRAY_CUBE}};
  const bool line =
      call.has(Modifier::Geom1d) && (!ptx::is_float(call.spelling.types[1]) || call.input(kHandle).size() > 1);
  return choose_modifier(call.spelling, kGeometries, line ? Mod::N1D : Mod::N2D);
}

isa::Opcode lookup_opcode(const Intrinsic& call) {
  constexpr Choice kComponents[] = {{Modifier::G, Mod::G}, {Modifier::B, Mod::B}, {Modifier::A, Mod::A}};
  const Mod offsets = when(!call.input(kOffsets).empty(), Mod::AOFFI);
  const Mod compares = when(!call.input(kDepth).empty(), Mod::DC);
  if (call.spelling.opcode == ptx::Opcode::Tld4)
    return "TLD4"_op + choose_modifier(call.spelling, kComponents, Mod::R) + offsets + compares;
  if (call.has(Modifier::Grad)) return "TXD"_op + offsets;
  if (ptx::is_float(call.spelling.types[1])) return "TEX.LL"_op + offsets + compares;
  const Mod samples = when(call.has(Modifier::Geom2dms) || call.has(Modifier::GeomA2dms), Mod::MS);
  return (call.has(Modifier::Level) ? "TLD.LL.CL"_op : "TLD.LZ"_op) + offsets + samples;
}

void select_lookup(Selector& s, const Intrinsic& call) {
  const uint32_t words = call.operation.outputs[0];
  const std::array texels{s.new_pair(), s.new_pair()};
  const auto handles = call.input(kHandle);
  const Pair handle{s.word(handles[0]), handles.size() > 1 ? s.word(handles[1]) : s.constant(0)};
  const std::vector<Reg> coordinates = run_of(s, call, kCoordinates);
  const std::vector<Reg> second = run_of(s, call, kSecond);
  const Value absent = call.result(words);
  s.act(lookup_opcode(call),
        {s.used(absent) ? def(s.result(absent)) : PT, def(texels[1]), def(texels[0]), reg(coordinates),
         second.empty() ? RZ : reg(second), ureg(handle), imm(0), keyword(texture_geometry(call))});
  for (uint32_t i = 0; i < words; ++i) {
    const auto halves = [&] { return s.compute("F2FP.F16.F32.PACK_AB"_op, {reg(texels[i][1]), reg(texels[i][0])}); };
    s.bind(call.result(i), words == 2 ? halves() : texels[i / 2][i % 2]);
  }
}

void select_query(Selector& s, const Intrinsic& call) {
  const Pair handle{s.word(call[kHandle]), s.constant(0)};
  const uint32_t component = call.has(Modifier::Width) ? 1 : call.has(Modifier::Height) ? 2 : 4;
  s.act("TXQ"_op, {RZ, def(s.result(call.result())), reg(run_of(s, call, kCoordinates)),
                   keyword(Mod::TEX_HEADER_DIMENSION), ureg(handle), imm(0), imm(component)});
}

isa::Opcode surface_opcode(const Intrinsic& call) {
  constexpr Choice kGeometries[] = {{Modifier::Geom1d, Mod::N1D},
                                    {Modifier::Geom2d, Mod::N2D},
                                    {Modifier::Geom3d, Mod::N3D},
                                    {Modifier::GeomA1d, Mod::N1D_ARRAY}};
  constexpr Choice kOutOfRange[] = {{Modifier::Trap, Mod::TRAP}, {Modifier::Zero, Mod::IGN}};
  const ptx::Type type = call.spelling.type();
  const bool raw = call.has(Modifier::B);
  const bool reduces = call.spelling.opcode == ptx::Opcode::Sured;
  isa::Opcode opcode = call.spelling.opcode == ptx::Opcode::Suld ? "SULD"_op : reduces ? "SURED"_op : "SUST"_op;
  opcode = opcode + (raw || reduces ? Mod::D : Mod::P) + when(raw, Mod::BA) +
           choose_modifier(call.spelling, kGeometries, Mod::N2D_ARRAY);
  if (reduces) {
    const bool wide = ptx::bits_of(type) == 64;
    opcode = opcode + operator_modifier(call.spelling) +
             (ptx::is_signed(type) ? (wide ? Mod::S64 : Mod::S32) : when(wide, Mod::U64));
  } else if (raw) {
    opcode += size_modifier(call.operation.bytes);
  } else if (call.spelling.vector < 4) {
    opcode += call.spelling.vector == 1 ? Mod::R : Mod::RG;
  }
  const bool far = reduces || call.has(Modifier::Cg) || call.has(Modifier::Cv) || call.has(Modifier::Wt);
  return opcode + when(call.has(Modifier::Cs), Mod::EF) + Mod::STRONG + (far ? Mod::SYS : Mod::SM) +
         choose_modifier(call.spelling, kOutOfRange);
}

void select_surface(Selector& s, const Intrinsic& call) {
  const std::vector<Reg> coordinates = run_of(s, call, kCoordinates);
  const Arg place = source(isa::Kind::Mem, Slot::Base, {}, coordinates);
  const Arg handle = ureg(s.word(call[kHandle]));
  if (call.spelling.opcode == ptx::Opcode::Suld) {
    s.act(surface_opcode(call), {def(s.results(call.value, call.operation.outputs[0])), place, handle, imm(0)});
  } else {
    s.act(surface_opcode(call), {place, reg(run_of(s, call, kSecond)), handle, imm(0)});
  }
}

}  // namespace

void select_image(Selector& s, const Intrinsic& call) {
  if (&call.spelling == &step::kReciprocal)
    return s.bind(call.result(), s.compute("MUFU.RCP"_op, {any(s.word(call[0]))}));
  switch (call.spelling.opcode) {
    case ptx::Opcode::Tex:
    case ptx::Opcode::Tld4: return select_lookup(s, call);
    case ptx::Opcode::Txq:
    case ptx::Opcode::Suq: return select_query(s, call);
    default: return select_surface(s, call);
  }
}

}  // namespace warpsmith::codegen
