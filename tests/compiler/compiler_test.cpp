// The options and limits of compile().
#include <gmock/gmock.h>

#include "compiler/compiled.h"

namespace warpsmith::compiler {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::string_view kStore = "st.global.u32 [%out], %t;";

TEST(Compile, GivesTheSameBytesOnAnyNumberOfThreads) {
  std::string ptx(kHeader);
  for (int i = 0; i < 24; ++i)
    ptx += kernel(repeat(100 + i, "ld.global.u32 %r{0}, [%in+{1}]; st.global.u32 [%out+{1}], %r{0};"),
                  fmt::format("k{}", i));
  EXPECT_EQ(compile(ptx, {.threads = 4}).cubin, compile(ptx, {.threads = 1}).cubin);
}

TEST(Compile, AnEntryCompilesBesideOneThatCannot) {
  const std::string ptx = std::string(kHeader) + kernel(kStore, "good") +
                          kernel(".local .b8 huge[600000]; st.local.u32 [huge], %t;", "bad");
  EXPECT_THROW(compile(ptx, {}), Error);
  EXPECT_EQ(compile(ptx, {.entries = {"good"}}).kernels.size(), 1);
  EXPECT_THAT([&] { compile(ptx, {.entries = {"absent"}}); }, ThrowsMessage<Error>(HasSubstr("absent")));
}

TEST(Compile, DumpsAndTimesPassesWithoutChangingTheCode) {
  const Compiled watched(kStore, {.dump_after = "select", .time_passes = true});
  EXPECT_THAT(watched.result.log, HasSubstr("// after select\n"));
  EXPECT_THAT(watched.result.log, HasSubstr("allocate"));
  EXPECT_EQ(watched.result.cubin, Compiled(kStore).result.cubin);
  EXPECT_THAT([] { Compiled(kStore, {.dump_after = "absent"}); }, ThrowsMessage<Error>(HasSubstr("absent")));
}

TEST(Compile, OnlySm90aHasMoreThan48KiBOfStaticSharedMemory) {
  const std::string ptx =
      ".version 9.0\n.target sm_90\n.address_size 64\n" + kernel(".shared .b8 big[60000]; st.shared.u8 [big], %t;");
  EXPECT_EQ(compile(ptx, {.target = &target::kSm90a}).kernels[0].shared_bytes, 60000);
  EXPECT_THAT([&] { compile(ptx, {}); }, ThrowsMessage<Error>(HasSubstr("too much shared data")));
}

TEST(Compile, StatesItsLimitOnNestedLoops) {
  const auto nest = [](int depth) {
    std::string body = "setp.eq.u32 %p0, %n, 0;" + repeat(depth, "loop{0}: st.global.u32 [%out], %t;");
    while (depth-- > 0) body += fmt::format("st.global.u32 [%in], %t; @%p0 bra loop{};", depth);
    return Compiled(body);
  };
  EXPECT_EQ(nest(200).count("STG"), 400);
  EXPECT_THAT([&] { nest(1001); }, ThrowsMessage<Error>(HasSubstr("1000")));
}

TEST(Compiler, RefusesAnotherConventionOnlyWhereOtherObjectsWouldSeeIt) {
  const std::string text = std::string(kHeader) + ".visible .func f() .abi_preserve 8 { ret; }" + kernel("call f;");
  EXPECT_EQ(compile(text, {}).kernels.size(), 1);
  EXPECT_THROW(compile(text, {.relocatable = true}), Error);
}

}  // namespace
}  // namespace warpsmith::compiler
