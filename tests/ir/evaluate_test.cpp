#include "ir/evaluate.h"

#include <gtest/gtest.h>

namespace warpsmith::ir {
namespace {

constexpr Attributes kSingle{.type = Format::F32}, kFlushing{.type = Format::F32, .flags = Flag::Ftz};

TEST(Evaluate, RoundsApproximationsCorrectly) {
  EXPECT_EQ(evaluate(Op::Rcp, kFlushing, 0x40400000), 0x3eaaaaabU);
  EXPECT_EQ(evaluate(Op::Sqrt, kSingle, 0x40000000), 0x3fb504f3U);
}

TEST(Evaluate, FlushesOnlyWhenAsked) {
  EXPECT_EQ(evaluate(Op::Exp2, kSingle, 0xc3050000), 0x10000U);
  EXPECT_EQ(evaluate(Op::Exp2, kFlushing, 0xc3050000), 0U);
}

TEST(Evaluate, LeavesNanAndDirectedRoundingToTheGpu) {
  EXPECT_EQ(evaluate(Op::Rsqrt, kFlushing, 0xbf800000), std::nullopt);
  Attributes conversion{.type = Format::F32, .from = Format::U32};
  EXPECT_EQ(evaluate(Op::IntToF, conversion, 0x1000001), 0x4b800000U);
  conversion.rounding = Rounding::Up;
  EXPECT_EQ(evaluate(Op::IntToF, conversion, 0x1000001), std::nullopt);
}

}  // namespace
}  // namespace warpsmith::ir
