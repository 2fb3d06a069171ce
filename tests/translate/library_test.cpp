#include <gtest/gtest.h>

#include "translate/families.h"

namespace warpsmith::translate {
namespace {

TEST(Library, ParsesOnlyWhatAFunctionNeeds) {
  const ptx::Module leaf = parse_library("divide_u32");
  ASSERT_EQ(leaf.functions.size(), 1U);
  EXPECT_EQ(leaf.functions[0].name, "divide_u32");

  const ptx::Module caller = parse_library("divide_u64_slow_path");
  ASSERT_EQ(caller.functions.size(), 2U);
  EXPECT_EQ(caller.functions[0].name, "divide_u64");
}

TEST(Library, RefusesAnUnknownName) { EXPECT_THROW(parse_library("divide"), Error); }

}  // namespace
}  // namespace warpsmith::translate
