// Textures and surfaces. The hardware reads a handle from uniform registers, and the rest from two runs.
//
// Selection gets ({handle, and any sampler's}, {coordinates}, {the second run}), and for a texture then ({offsets},
// {depth to compare}), which only say that the runs hold them.
#include <algorithm>
#include <utility>

#include "translate/families.h"
#include "translate/math/math.h"
#include "translate/system/system.h"

namespace warpsmith::translate {
namespace {

using ptx::Modifier;

constexpr uint32_t kLastLayer = 0xffff;
constexpr float kBaseLevel = -32;  // below any level that a texture has

bool is_array(const Statement& s) {
  return s.has(Modifier::GeomA1d) || s.has(Modifier::GeomA2d) || s.has(Modifier::Acube) || s.has(Modifier::GeomA2dms);
}

// Runs `access` with each handle among the threads, or each pair of a texture's and a sampler's.
Values for_each_handle(Translator& t, const ptx::Operand& place, size_t results,
                       const std::function<Value(const Values& handles, Value guard)>& access) {
  Values handles;
  for (const ptx::Operand& handle : t.elements(place).first(place.has_sampler ? 2 : 1))
    handles.push_back(t.resize(t.read(handle), Type::B32));
  return take_turns(t, step::kServeAlike, handles,
                    [&](Value served, const Values& words) { return results_of(access(words, served), results); });
}

Values read_first(Translator& t, std::span<const ptx::Operand> operands, size_t count) {
  Values values;
  for (const ptx::Operand& operand : operands.first(count)) values.push_back(t.read(operand));
  return values;
}

class Lookup {
 public:
  Lookup(Translator& translator, const Statement& statement) : t(translator), s(statement), spelling(&s.spelling) {}

  void translate();

 private:
  void read_coordinates();
  void sample_at_whole_coordinates();
  void read_options(size_t first);
  void project_onto_cube();
  void arrange_with_gradients();
  void arrange();
  void write_results(Values texels);

  Translator& t;
  const Statement& s;
  const ptx::Spelling* spelling;  // for selection
  Values coordinates, second;
  Value layer = Value::None, sample = Value::None, offsets = Value::None, depth = Value::None;
};

void Lookup::read_coordinates() {
  auto rest = t.elements(s[1]).subspan(s[1].has_sampler ? 2 : 1);
  const auto take = [&] { return t.read(std::exchange(rest, rest.subspan(1))[0]); };
  if (s.has(Modifier::Geom2dms) || s.has(Modifier::GeomA2dms)) sample = take();
  if (is_array(s)) layer = t.binary(Op::MinU, take(), kLastLayer);
  coordinates = read_first(t, rest, s.spelling.dimensions);
  if (s.has(Modifier::Cube) || s.has(Modifier::Acube)) project_onto_cube();
  if (s[1].has_sampler) return sample_at_whole_coordinates();
  // A line that is filtered is a plane of one row.
  if (s.has(Modifier::Geom1d) && ptx::is_float(s.spelling.types[1])) coordinates.push_back(t.b32(0));
}

// An independent sampler applies to integer coordinates too, but not to those of a line, a level or a sample.
void Lookup::sample_at_whole_coordinates() {
  if (ptx::is_float(s.spelling.types[1]) || s.has(Modifier::Geom1d) || s.has(Modifier::Level) ||
      s.has(Modifier::Grad) || sample != Value::None)
    return;
  static const ptx::Spelling kToFloat =
      spell("cvt.rn.f32.s32", ptx::Opcode::Cvt, {ptx::Type::F32, ptx::Type::S32}, {}, ptx::Rounding::Rn);
  for (Value& coordinate : coordinates) coordinate = apply(t, kToFloat, {coordinate});
  ptx::Spelling with_floats = s.spelling;
  with_floats.types[1] = ptx::Type::F32;
  spelling = &t.kernel.keep(with_floats);
}

void Lookup::project_onto_cube() {
  Value longest = t.floating(Op::FAbs, {}, coordinates[0]);
  for (size_t i = 1; i < 3; ++i) longest = t.floating(Op::FMax, {}, longest, t.floating(Op::FAbs, {}, coordinates[i]));
  const Value scale = Operation(t, step::kReciprocal).input(longest).output(Type::B32).append();
  for (Value& coordinate : coordinates) coordinate = t.floating(Op::FMul, {}, coordinate, scale);
}

void Lookup::read_options(size_t first) {
  const bool gathers = s.opcode() == ptx::Opcode::Tld4;
  for (const ptx::Operand& operand : s.operands.subspan(first)) {
    if (ptx::is_float(operand.type)) {
      depth = t.read(operand);
      continue;
    }
    offsets = t.b32(0);
    uint64_t shift = 0;
    for (const Value offset : read_first(t, t.elements(operand), s.spelling.dimensions)) {
      offsets = t.binary(Op::Or, offsets, t.binary(Op::Shl, t.extend(offset, gathers ? 6 : 4, false), shift));
      shift += gathers ? 8 : 4;
    }
  }
}

void Lookup::arrange_with_gradients() {
  read_options(4);

  const Values along_x = read_first(t, t.elements(s[2]), s.spelling.dimensions);
  const Values along_y = read_first(t, t.elements(s[3]), s.spelling.dimensions);
  for (size_t i = 0; i < along_x.size(); ++i) second.insert(second.end(), {along_x[i], along_y[i]});
  second.resize(2 * coordinates.size(), t.b32(0));
  if (offsets != Value::None) {
    layer = t.binary(Op::Or, t.binary(Op::Shl, offsets, 16), layer == Value::None ? t.b32(0) : layer);
  }
  if (layer != Value::None) coordinates.push_back(layer);
}

void Lookup::arrange() {
  const bool has_level = s.has(Modifier::Level);
  read_options(has_level ? 3 : 2);
  if (layer != Value::None) coordinates.insert(coordinates.begin(), layer);
  if (has_level) {
    second.push_back(t.read(s[2]));
  } else if (s.opcode() == ptx::Opcode::Tex && ptx::is_float(spelling->types[1])) {
    second.push_back(t.b32(std::bit_cast<uint32_t>(kBaseLevel)));
  }
  for (const Value value : {offsets, sample, depth}) {
    if (value != Value::None) second.push_back(value);
  }
}

void Lookup::write_results(Values texels) {
  const bool with_residency = s[0].kind == ptx::OperandKind::Pair;
  if (with_residency) t.write(t.elements(s[0])[1], t.invert(texels.back()));
  texels.pop_back();
  write_words(t, with_residency ? t.elements(s[0])[0] : s[0], texels);
}

void Lookup::translate() {
  if (s[1].has_sampler != t.kernel.program.module.target.texmode_independent) {
    fail(s.location, "'{}' takes a sampler with .target texmode_independent, and only then", s.spelling.text);
  }
  if (const auto function = gradient_function(s.spelling, s.operands)) return translate_gradient_call(t, s, *function);
  read_coordinates();
  s.has(Modifier::Grad) ? arrange_with_gradients() : arrange();
  const size_t words = texel_words(s.spelling);
  write_results(for_each_handle(t, s[1], words + 1, [&](const Values& handle, Value guard) {
    Operation lookup(t, *spelling);
    lookup.input(handle).input(coordinates).input(second).input(offsets).input(depth);
    return lookup.output(Type::B32, words).output(Type::Pred).append(guard);
  }));
}

}  // namespace

void translate_texture(Translator& t, const Statement& s) { Lookup(t, s).translate(); }

void translate_image_query(Translator& t, const Statement& s) {
  if (!s.has(Modifier::Width) && !s.has(Modifier::Height) && !s.has(Modifier::Depth)) {
    return t.write(s[0], read_image_table(t, s));
  }
  const Value level = s.has(Modifier::Level) ? t.read(s[2]) : t.b32(0);
  t.write(s[0], for_each_handle(t, s[1], 1, [&](const Values& handle, Value guard) {
            return Operation(t, s.spelling).input(handle).input(level).output(Type::B32).append(guard);
          })[0]);
}

void translate_surface(Translator& t, const Statement& s) {
  const bool loads = s.opcode() == ptx::Opcode::Suld;
  const auto place = t.elements(s[loads ? 1 : 0]);
  Values coordinates = read_first(t, place.subspan(is_array(s) ? 2 : 1), s.spelling.dimensions);
  if (is_array(s)) coordinates.push_back(t.read(place[1]));
  const uint32_t bytes = ptx::bytes_of(s.type()) * s.spelling.vector;
  const Values data = loads ? Values{} : read_words(t, s[1]);
  const size_t words = loads ? (bytes + 3) / 4 : 0;
  const Values results = for_each_handle(t, s[loads ? 1 : 0], words, [&](const Values& handle, Value guard) {
    Operation access(t, s.spelling);
    access->bytes = static_cast<uint8_t>(bytes);
    return access.input(handle).input(coordinates).input(data).output(Type::B32, words).append(guard);
  });
  if (loads) write_words(t, s[0], results);
}

}  // namespace warpsmith::translate
