// What the choices that only tuning makes leave in the code.
#include "compiler/choices.h"

#include <set>

#include "compiler/compiled.h"

namespace warpsmith::compiler {
namespace {

Compiled with(std::string_view choices, std::string_view body, std::string_view directives = "") {
  return Compiled(body, {.tuning = parse_choices(choices)}, directives);
}

// Each block has 256 words, and %d1 and %d2 point to this thread's.
const std::string kAddresses = R"(mov.u32 %r1, %ctaid.x; mad.lo.u32 %r1, %r1, 256, %t; mul.wide.s32 %d0, %r1, 4;
    add.u64 %d1, %in, %d0; add.u64 %d2, %out, %d0;)";
const std::string kAdd =
    kAddresses + "ld.global.u32 %r2, [%d1]; ld.global.u32 %r3, [%d2]; add.u32 %r2, %r2, %r3; st.global.u32 [%d2], %r2;";

TEST(Choices, ReadBackAsTheyWereWritten) {
  for (const Knob& knob : knobs()) {
    Tuning tuning;
    tuning.*knob.member = knob.values.empty() ? knob.most : knob.values.back();
    EXPECT_EQ(parse_choices(format_choices(tuning)), tuning) << knob.name;
  }
}

TEST(Choices, ReservingLeavesRoomForTheLargestBlock) {
  EXPECT_EQ(with("reserve=128", kAdd).report().registers, 64);
  EXPECT_EQ(with("reserve=128", kAdd, ".maxntid 256").report().registers, 128);
}

TEST(Choices, SeedsGiveOtherOrdersAndRepeat) {
  const std::string body = repeat(12,
                                  "ld.shared.f32 %f{0}, [tile+{1}]; ex2.approx.ftz.f32 %f{0}, %f{0};"
                                  "fma.rn.f32 %f{0}, %f{0}, %f{0}, %f{0}; st.global.f32 [%out+{1}], %f{0};");
  std::set<std::string> orders;
  for (int seed = 1; seed <= 8; ++seed) orders.insert(with(fmt::format("order={}", seed), body).text);
  EXPECT_GE(orders.size(), 4);
  EXPECT_TRUE(orders.contains(with("order=5", body).text));
}

}  // namespace
}  // namespace warpsmith::compiler
