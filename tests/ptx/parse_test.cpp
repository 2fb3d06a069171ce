#include "ptx/parse.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "ptx/samples.h"
#include "ptx/word_table.h"
#include "support/file.h"

namespace warpsmith::ptx {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string kHeader = ".version 9.0 .target sm_90a .address_size 64 ";

std::string kernel(const std::string& body, const std::string& header = kHeader) {
  return header +
         ".entry k(.param .u64 in) { .reg .pred p; .reg .b16 h; .reg .b32 r, %r<9>; .reg .b64 d; .reg .f32 f;\n" +
         body + "\n}";
}

std::string error_of(const std::string& text) {
  try {
    parse(text);
    return "accepted";
  } catch (const Error& error) {
    return fmt::format("{}:{}: {}", error.location.line, error.location.column, error.what());
  }
}

struct Parsed {
  explicit Parsed(std::string source, const ParseOptions& options = {})
      : text(std::move(source)), module(parse(text, options)) {}

  const Function& function() const { return module.functions.back(); }
  const Spelling& spelling(size_t i) const { return module.spelling(function().instructions[i]); }
  std::span<const Operand> operands(size_t i) const { return function().operands(function().instructions[i]); }
  std::span<const Operand> elements(size_t i, size_t j) const { return function().elements(operands(i)[j]); }
  const Variable& variable(std::string_view name) const {
    return *std::find_if(module.variables.begin(), module.variables.end(), [&](auto& v) { return v.name == name; });
  }

  std::string text;
  Module module;
};

std::string grammar() { return std::string(read_file(WARPSMITH_SOURCE_DIR "/tests/ptx/grammar.ptx")); }

TEST(Parse, ReadsDeclarations) {
  const Parsed parsed(grammar());
  EXPECT_TRUE(parsed.variable("grid").managed);
  EXPECT_THAT(parsed.variable("grid").bytes, ElementsAre(255, 255, 255, 255, 0, 0, 0, 0, 19, 0, 0, 0, 2, 0, 0, 0));
  EXPECT_EQ(parsed.variable("weights").size, 16);
  EXPECT_THAT(parsed.variable("pair").bytes, ElementsAre(16, 0, 15, 0));
  EXPECT_THAT(parsed.variable("packed").bytes, ElementsAre(0, 6));
  EXPECT_EQ(parsed.variable("packed").relocations.at(0).size, 1);
  const Relocation& pointer = parsed.variable("pointers").relocations.at(0);
  EXPECT_TRUE(pointer.generic && pointer.addend == 4 && parsed.module.variables[pointer.target].name == "grid");
  EXPECT_EQ(parsed.variable("dynamic").size, 0);
  EXPECT_EQ(parsed.variable("out").pointee_alignment, 16);
  EXPECT_EQ(parsed.variable("spare1").space, Space::Local);
  EXPECT_EQ(parsed.function().reqntid, (Dimensions{32, 2, 1}));
  EXPECT_TRUE(parsed.module.functions[1].address_taken);
  EXPECT_EQ(parsed.module.functions[2].alias_of, 1);
  EXPECT_EQ(parsed.module.locs.at(1).inlined_at, (SourcePosition{1, 10, 3}));
  EXPECT_EQ(parsed.module.files.at(0).name, "dir/a.cu");
  EXPECT_THAT(std::string(parsed.module.sections.at(0).body), HasSubstr("comment: }"));
}

TEST(Parse, FillsShortRowsWithZerosAndSaysThatPtxasDoesNot) {
  const Parsed parsed(kHeader + ".global .u8 x[3][2] = {{1}, {}, {3, 4}};");
  EXPECT_THAT(parsed.variable("x").bytes, ElementsAre(1, 0, 0, 0, 3, 4));
  EXPECT_EQ(parsed.module.warnings.size(), 1);
}

TEST(Parse, ClassifiesEachSpellingOnce) {
  const Parsed parsed(
      kernel("ld.acquire.gpu.v2.u16.shared::cta {r, _}, [r+8]; setp.hs.u32 p, r, 1; setp.hs.u32 p, r, 2;"));
  const Spelling& load = parsed.spelling(0);
  EXPECT_EQ(std::tuple(load.opcode, load.semantics, load.scope, load.vector, load.type(), load.space()),
            std::tuple(Opcode::Ld, Semantics::Acquire, Scope::Gpu, 2, Type::U16, Space::Shared));
  const Operand& loaded = parsed.elements(0, 0)[0];
  EXPECT_TRUE(loaded.written && loaded.type == Type::U16 && loaded.declared == Type::B32);
  EXPECT_TRUE(parsed.operands(0)[1].type == Type::U32 && parsed.operands(0)[1].offset() == 8);
  EXPECT_EQ(parsed.spelling(1).comparison, Comparison::Ge);
  EXPECT_EQ(parsed.module.spellings.size(), 2);
}

TEST(Parse, GivesConstantsTheBitsOfTheirUse) {
  const std::pair<const char*, uint64_t> cases[] = {
      {"mov.s16 h, -1", 0xFFFF},
      {"mov.f32 f, 1.5", 0x3FC00000},
      {"mov.f32 f, 0f7F800001", 0x7F800001},
      {"mov.f32 f, -(.5 + 1e0)", 0xBFC00000},
      {"mov.pred p, 4", 1},
      {"mov.b64 d, 2 + 3 * 4 - 0b11 - 010", 3},
      {"mov.b64 d, -8 >> 62", UINT64_MAX},
      {"mov.b64 d, (.u64)-8 >> 62", 3},
      {"mov.b64 d, -1 < 0U", 0},
      {"mov.b64 d, -7 / 2", static_cast<uint64_t>(-3)},
      {"mov.b64 d, (.s64)0x8000000000000000 / -1", uint64_t{1} << 63},
      {"mov.b64 d, 0 ? 1 : 0 ? 2 : 1 ? 1 ? 3 : 4 : 5", 3},
      {"mov.b64 d, !0 && ~0 || 0", 1},
      {"mad.wide.u32 d, r, r, -1", UINT64_MAX},
  };
  for (const auto& [line, bits] : cases) {
    EXPECT_EQ(Parsed(kernel(std::string(line) + ";")).operands(0).back().value, bits) << line;
  }
}

TEST(Parse, ResolvesNamesToTheInnermostScope) {
  const Parsed parsed(
      kernel("{ .reg .f32 %r<2>; .reg .u32 %r4; mov.b32 %r1, %r2; mov.b32 %r4, %r04; } mov.b32 %r1, %r4;"));
  EXPECT_EQ(parsed.operands(0)[0].declared, Type::F32);
  EXPECT_EQ(parsed.function().register_name(parsed.operands(0)[1].id), "%r2");
  EXPECT_EQ(parsed.operands(1)[0].declared, Type::U32);
  EXPECT_EQ(parsed.operands(2)[0].declared, Type::B32);
  EXPECT_EQ(parsed.operands(2)[1].id, parsed.operands(1)[1].id);
}

TEST(Parse, PrefersALaterInnerLabelToAnEarlierOuterOne) {
  const Parsed parsed(kernel("L: { bra L; { bra E; } L: bra L; } bra L; E:"));
  std::vector<uint32_t> targets;
  for (size_t i = 0; i < 4; ++i) targets.push_back(parsed.function().labels[parsed.operands(i)[0].id].instruction);
  EXPECT_THAT(targets, ElementsAre(2, 4, 2, 0));
}

TEST(Parse, SpellsOutAnIndexedArray) {
  const Parsed parsed(kernel(".shared .b32 a[9]; ld.shared.b32 r, a[r+1];"));
  std::vector<std::string_view> texts;
  for (size_t i = 0; i < parsed.function().instructions.size(); ++i) texts.push_back(parsed.spelling(i).text);
  EXPECT_THAT(texts, ElementsAre("add.s32", "mov.u64", "cvt.u64.u32", "mad.lo.u64", "ld.shared.b32"));
  EXPECT_EQ(parsed.operands(3)[2].value, 4);
}

TEST(Parse, TakesSassOnlyInTheLibrary) {
  const std::string body = ".reg .f32 a; sass.FFMA.RZ a|p, -|a|, 0f3F800000, -1, ~r;";
  const Parsed parsed(kernel(body, ""), {.library = true});
  EXPECT_EQ(parsed.spelling(0).text, "sass.FFMA.RZ");
  EXPECT_TRUE(parsed.elements(0, 0)[1].written);
  EXPECT_TRUE(parsed.operands(0)[1].negated && parsed.operands(0)[1].absolute && parsed.operands(0)[4].inverted);
  EXPECT_EQ(parsed.operands(0)[3].value, UINT32_MAX);
  EXPECT_THAT(error_of(kernel(body)), HasSubstr("unknown instruction 'sass.FFMA.RZ'"));
}

TEST(Parse, TakesASampleOfEveryOpcode) {
  const Parsed parsed(sample_module(sample_instructions(8)));
  // Two have no samples, and the parser turns the other two into the ordinary bulk operations.
  std::set<Opcode> seen{Opcode::Call, Opcode::Sass, Opcode::MultimemCpAsyncBulk, Opcode::MultimemCpReduceAsyncBulk};
  for (const Spelling& spelling : parsed.module.spellings) seen.insert(spelling.opcode);
  EXPECT_EQ(seen.size(), kOpcodeCount);
}

TEST(Parse, IsBlindToHowTheFileWasSaved) {
  std::string saved = "\xEF\xBB\xBF// \xFF\x01\r\n";
  for (const char letter : grammar()) saved += letter == '\n' ? "\r\n" : std::string(1, letter);
  const Parsed clean("\n" + grammar());
  const Parsed other(saved + '\0');
  EXPECT_EQ(other.function().instructions.size(), clean.function().instructions.size());
  EXPECT_EQ(other.function().instructions.back().line, clean.function().instructions.back().line);
}

TEST(Parse, NestsScopesWithoutLimit) {
  constexpr size_t kDepth = 100000;
  std::string body;
  for (size_t i = 0; i < kDepth; ++i) body += "{ .reg .b32 %r<1>; mov.b32 %r0, %r8; bra E;";
  EXPECT_EQ(Parsed(kernel(body + std::string(kDepth, '}') + "E:")).function().instructions.size(), 2 * kDepth);
}

TEST(Errors, SayWhereAndWhy) {
  const std::pair<std::string, const char*> cases[] = {
      {"  add.s32 r, r, %r9;", "2:17: '%r9' is not declared"},
      {"add.s32 r, f, 1;",
       "2:1: operand 2 of 'add.s32' must be a register that holds .s32 or an integer constant, not a .f32"},
      {"add.s32 r, r;", "2:1: 'add.s32' takes 3 operands, not 2"},
      {"mul.s32 r, r, r;", "2:1: 'mul.s32' needs .lo or .hi"},
      {"add.ftz.s32 r, r, r;", "cannot take .ftz"},
      {"frob.s32 r;", "2:1: unknown instruction 'frob.s32'"},
      {"add.foo r;", "unknown modifier '.foo'"},
      {"tcgen05.fence::before_thread_sync;", "needs a GPU later than Hopper"},
      {"ld.global.v4.b64 {d, d, d, d}, [d];", "more than 128 bits"},
      {"bar.sync 16;", "from 0 to 15, not the integer 16"},
      {"ld.global.b32 r, [r];", "needs a 64-bit register"},
      {"st.param.b64 [in], d;", "'in' is an input"},
      {"{ L: ret; }\nbra L;", "3:5: there is no label 'L'"},
      {".reg .b32 %r3;", "2:11: '%r3' is already declared"},
      {"ret\nret;", "3:1: 'ret' is not declared"},
      {"/* open", "2:1: this comment never ends"},
      {"#define A", "run cpp first"},
      {"mov.b32 r, 1 / 0;", "division by zero"},
      {"mov.b32 r, " + std::string(300, '(') + "1;", "nests more than 200 deep"},
      {".reg .b32 many<4000000000>;", "at most 67108864 registers"},
      {".local .b32 many<4000000000>;", "at most 262144 names"},
      {".global .b8 x[2][1000000000] = {{1}, {2}};", "leave out more than"},
  };
  for (const auto& [body, message] : cases) EXPECT_THAT(error_of(kernel(body)), HasSubstr(message)) << body;
}

TEST(Errors, NameTheVersionOrTargetThatAFeatureNeeds) {
  EXPECT_THAT(error_of(kernel("wgmma.fence.sync.aligned;", ".version 9.0 .target sm_90 ")),
              HasSubstr(".target sm_90a"));
  EXPECT_THAT(error_of(kernel("elect.sync r|p, -1;", ".version 7.8 .target sm_90 ")), HasSubstr(".version 8.0"));
  EXPECT_THAT(error_of(".version 9.0 .target sm_100a"), HasSubstr("cannot compile for .target sm_100a"));
  EXPECT_EQ(error_of(".version 99.99"), "1:10: Unsupported .version 99.99; current version is '9.5'");
}

TEST(Errors, CatchEveryCutOffKernel) {
  const std::string text = grammar();
  for (size_t size = text.find(".entry"); size < text.find("}\n\n.section"); ++size) {
    ASSERT_NE(error_of(text.substr(0, size)), "accepted") << size;
  }
}

}  // namespace
}  // namespace warpsmith::ptx
