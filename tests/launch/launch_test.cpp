#include "launch/launch.h"

#include <gmock/gmock.h>

#include <cmath>

#include "launch/array.h"
#include "launch/recording.h"
#include "launch/results.h"
#include "support/error.h"

namespace warpsmith::launch {
namespace {

using testing::ElementsAre;

auto fails_with(const char* text) { return testing::ThrowsMessage<Error>(testing::HasSubstr(text)); }

Bytes number(std::string_view type, std::string_view text) { return Element::named(type)->parse(text); }

Bytes floats(std::initializer_list<float> values) {
  const auto* start = reinterpret_cast<const uint8_t*>(values.begin());
  return {start, start + values.size() * sizeof(float)};
}

struct LaunchTest : testing::Test {
  cubin::Function kernel{.name = "k", .registers = 32, .parameters = {{0, 2}, {8, 16}}};
  Launch launch{.parameters = {{1, 2}, Bytes(16, 9)}, .pointers = {{1, 8, 0, -1}}, .buffers = {{}}};

  void expect_refusal(const char* text) const {
    EXPECT_THAT([this] { check(launch, kernel, target::kSm90); }, fails_with(text));
  }
};

TEST_F(LaunchTest, PacksParametersAtTheirOffsetsWithPointersFilledIn) {
  check(launch, kernel, target::kSm90);
  EXPECT_EQ(pack_parameters(launch, kernel, std::array<uint64_t, 1>{0x1300}),
            parse_hex("01020000000000000909090909090909ff12000000000000"));
}

TEST_F(LaunchTest, RefusesParametersThatDoNotFit) {
  launch.buffers.clear();
  expect_refusal("buffer 0");
  launch.pointers[0].at = 9;
  expect_refusal("outside the parameters");
  launch.parameters[0].pop_back();
  expect_refusal("argument 1 of 'k' takes 2 bytes, not 1");
  launch.parameters.pop_back();
  expect_refusal("takes 2 arguments, not 1");
}

TEST_F(LaunchTest, RefusesShapesThatDoNotFit) {
  kernel.explicit_cluster = true;
  expect_refusal("needs a cluster size");
  kernel.required_cluster = {2, 1, 1};
  expect_refusal("not a multiple of the cluster 2,1,1");
  launch.dynamic_shared = 227 * 1024 + 1;
  expect_refusal("shared memory");
  launch.block = {1024, 1, 1};
  kernel.registers = 65;
  expect_refusal("65 registers");
  kernel.required_threads = {128, 1, 1};
  expect_refusal("needs the block 128,1,1");
  kernel.max_threads = {16, 16, 1};
  expect_refusal("at most 256");
  launch.grid[1] = 0;
  expect_refusal("the grid 1,0,1");
}

TEST(Element, IntegersTakeTheirWholeRangeAndNoMore) {
  EXPECT_THAT(number("i8", "-128"), ElementsAre(0x80));
  EXPECT_THAT(number("i8", "0xff"), ElementsAre(0xff));
  EXPECT_EQ(number("u64", "18446744073709551615"), Bytes(8, 0xff));
  EXPECT_EQ(Element::named("i16")->format(number("i16", "-300").data()), "-300");
  for (const char* text : {"128", "-129", "0x100", "", "1.0", "1 ", "--1"}) EXPECT_THROW(number("i8", text), Error);
  EXPECT_THROW(number("u32", "-1"), Error);
}

TEST(Element, FloatsRoundToTheNearestEvenValue) {
  EXPECT_EQ(number("f32", "0.1"), floats({0.1F}));
  EXPECT_EQ(number("f32", "-0"), floats({-0.0F}));
  EXPECT_EQ(number("f32", "1e-45"), floats({1e-45F}));
  EXPECT_EQ(number("f32", "-inf"), floats({-INFINITY}));
  EXPECT_THAT(number("f16", "2049"), ElementsAre(0x00, 0x68));
  EXPECT_THAT(number("f16", "2047.9"), ElementsAre(0x00, 0x68));
  EXPECT_THAT(number("bf16", "3.140625"), ElementsAre(0x49, 0x40));
  EXPECT_EQ(Element::named("f64")->real(number("f64", "1e300").data()), 1e300);
  EXPECT_THROW(number("f16", "65520"), Error);
}

TEST(Element, EveryHalfSurvivesPrintingAndParsing) {
  const Element& half = *Element::named("f16");
  for (uint32_t bits = 0; bits <= 0x7c00; ++bits) {
    const Bytes bytes{static_cast<uint8_t>(bits), static_cast<uint8_t>(bits >> 8)};
    ASSERT_EQ(half.parse(half.format(bytes.data())), bytes);
  }
}

TEST(Array, SurvivesANpyFileAndRefusesACutOne) {
  const std::string file = write_npy({Element::named("f32"), {1, 2}, floats({1, 2.5})});
  EXPECT_EQ(read_npy(file).describe(), "f32[1,2] = [1, 2.5]");
  for (size_t size = 0; size < file.size(); ++size) EXPECT_THROW(read_npy(file.substr(0, size)), Error);
}

TEST(Results, TellsRoundingFromDifference) {
  const Bytes wanted = floats({1.2345F, 1000.5F, 3});
  EXPECT_EQ(compare(wanted, wanted, Check::Exact), Agreement::Same);
  EXPECT_EQ(compare(floats({1.234501F, 1000.5F, 3}), wanted, Check::Exact), Agreement::Rounding);
  EXPECT_EQ(compare(floats({1.7F, 1000.5F, 3}), wanted, Check::Close), Agreement::Different);
  EXPECT_EQ(compare(floats({NAN, 1000.5F, 3}), wanted, Check::NanF32), Agreement::Different);
  EXPECT_EQ(compare(floats({0, 0, 0}), wanted, Check::None), Agreement::Same);
  EXPECT_EQ(describe_difference(floats({1.2345F, 1000.5F, 2}), wanted),
            "1 of 3 words differ; the first, at byte 8, is 0x40000000 and should be 0x40400000");
}

TEST(Results, MeasuresAnErrorAgainstWhatRoundingAllows) {
  const Bytes wanted = parse_hex("80428042");  // 3.25 twice, as f16
  EXPECT_EQ(rounding_error(wanted, wanted), 0);
  EXPECT_NEAR(rounding_error(parse_hex("80429042"), wanted), 0.03125 / (4e-3 * 6.5), 1e-6);
  EXPECT_TRUE(std::isinf(rounding_error(parse_hex("05000000"), parse_hex("04000000"))));
}

TEST(Results, NanPayloadsCountUnlessTheCheckFreesThem) {
  const Bytes quiet = parse_hex("0000c07f");
  const Bytes all_ones = parse_hex("ffffff7f");
  EXPECT_EQ(compare(quiet, all_ones, Check::NanF32), Agreement::Same);
  EXPECT_EQ(compare(quiet, all_ones, Check::NanF64), Agreement::Different);
  EXPECT_EQ(compare(quiet, all_ones, Check::Exact), Agreement::Different);
}

constexpr std::string_view kCase =
    R"({"name": "a/b", "options": ["-O1"], "module": "m.ptx", "kernel": "k", "grid": [2, 1, 1], "block": [32, 1, 1], )"
    R"("cluster": null, "dynamic_shared": 16, "cooperative": true, "params": ["0aff"], "pointers": [{"param": 0, )"
    R"("at": 0, "buffer": 0, "offset": -8}], "buffers": [{"size": 4, "before": "x", "check": "nan-f8"}]})";

TEST(Recording, ReadsCasesAsEditorsSaveThem) {
  const std::vector<Case> cases = parse_cases(fmt::format("\xef\xbb\xbf{0}\r\n\r\n{0}", kCase), "dir");
  ASSERT_EQ(cases.size(), 2);
  EXPECT_EQ(cases[1].module, "dir/m.ptx");
  EXPECT_THAT(cases[1].launch.parameters[0], ElementsAre(10, 255));
  EXPECT_EQ(cases[1].launch.pointers[0].offset, -8);
  EXPECT_EQ(cases[1].buffers[0].check, Check::NanF64);
}

TEST(Recording, SaysWhichFieldIsWrong) {
  const auto with = [](std::string_view old_text, const std::string& new_text) {
    return [=] { parse_cases(std::string(kCase).replace(kCase.find(old_text), old_text.size(), new_text), "dir"); };
  };
  EXPECT_THAT(with("\"kernel\"", "\"kernal\""), fails_with("'kernel' is missing"));
  EXPECT_THAT(with("[2, 1, 1]", "[-2, 1, 1]"), fails_with("'grid' needs a whole number"));
  EXPECT_THAT(with("[2, 1, 1]", "[2]"), fails_with("three sizes"));
  EXPECT_THAT(with("0aff", "0af"), fails_with("hexadecimal"));
  EXPECT_THAT(with("m.ptx", "a/../../m.ptx"), fails_with("leads out of the recording"));
  EXPECT_THAT(with("{", "{\"version\": 2, "), fails_with("format version 2"));
  EXPECT_THAT(with("null", std::string(1000000, '[')), fails_with("not JSON"));
}

}  // namespace
}  // namespace warpsmith::launch
