// The compiler follows a target's table, as a made-up one shows.

#include <gmock/gmock.h>

#include "compiler/compiled.h"

namespace warpsmith::compiler {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string code_for(const target::Target& target, std::string_view body) {
  const std::string ptx = ".version 9.0\n.target sm_80\n.address_size 64\n" + kernel(body);
  return compile(ptx, {.target = &target, .dump_after = "link", .validate = true}).log;
}

TEST(Target, PlacesTheDriversConstants) {
  target::Target moved = target::kSm90;
  moved.bank0.block_shape = 0x360;
  moved.bank0.global_descriptor = 0x358;
  moved.bank0.parameters = 0x380;
  const std::string code = code_for(moved, "mov.u32 %r0, %ntid.x; st.global.u32 [%in], %r0;");
  EXPECT_THAT(code, AllOf(HasSubstr("[0x360]"), HasSubstr("[0x358]"), HasSubstr("[0x380]"), Not(HasSubstr("[0x2"))));
}

TEST(Target, GetsNoInstructionOfAFeatureThatItLacks) {
  target::Target plain = target::kSm90;
  plain.features = {};
  const std::string body = "add.s32 %r0, %t, %n; max.s32 %r0, %r0, 7;" +
                           repeat(8, "add.s32 %r0, %r0, 1{0}; xor.b32 %r0, %r0, %t;") +
                           "cvt.rn.f32.s32 %f0, %r0; st.shared.f32 [tile], %f0;";
  const std::string with = code_for(target::kSm90, body), without = code_for(plain, body);
  for (const char* text : {"VIADDMNMX", "VIADD ", "I2FP", "SR_CgaCtaId"}) {
    EXPECT_THAT(with, HasSubstr(text));
    EXPECT_THAT(without, Not(HasSubstr(text)));
  }
}

TEST(Target, AloneTakesPtxThatIsSpecificToIt) {
  target::Target other = target::kSm90a;
  const std::string ptx = std::string(kHeader) + kernel("");
  for (const uint32_t sm : {80, 100}) {
    other.sm = sm;
    EXPECT_THROW(compile(ptx, {.target = &other}), Error);
  }
  EXPECT_THROW(compile(ptx, {.target = &target::kSm90}), Error);
  EXPECT_EQ(compile(ptx, {}).target, &target::kSm90a);
}

}  // namespace
}  // namespace warpsmith::compiler
