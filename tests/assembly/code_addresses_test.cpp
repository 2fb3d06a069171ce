// Which numbers `disassemble` takes for places in the code, and what `assemble` does when those places move.
#include <gmock/gmock.h>

#include "assembly/assembly.h"
#include "support/error.h"

namespace warpsmith::assembly {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string listed(std::string_view body) { return disassemble(assemble(fmt::format(".sass 2\n.kernel k\n{}", body))); }

std::string with_nop_before(std::string text, std::string_view place) {
  return text.insert(text.rfind('\n', text.find(place)) + 1, "NOP ;\n");
}

std::string edited(const std::string& text) { return disassemble(assemble(with_nop_before(text, "/*0000*/"))); }

TEST(ReturnAddresses, AreFoundInsideACallee) {
  const std::string text = listed(R"(CALL.REL.NOINC `(f) ;
    EXIT ;
    .subroutine f
    IMAD.MOV.U32 R4, RZ, RZ, 0x10 ;
    MOV R5, 0x0 ;
    RET.REL.NODEC R4 `(k) ;)");
  EXPECT_THAT(text, HasSubstr("R4, RZ, RZ, `(.L_0)"));
  EXPECT_THAT(edited(text), HasSubstr(".L_0:\n  /*0020*/      EXIT"));
}

TEST(ReturnAddresses, AreFollowedThroughCopiesAndTheStackButNotConfusedWithArguments) {
  const std::string text = listed(R"(UMOV UR4, 0x40 ;
    MOV R21, UR4 ;
    MOV R4, 0x40 ;
    CALL.REL.NOINC `(f) ;
    EXIT ;
    .subroutine f
    STL.64 [R1+0x8], R20 ;
    MOV R21, 0x40 ;
    LDL R6, [R1+0xc] ;
    IADD3 R8, R6, RZ, RZ ;
    MOV R9, 0x0 ;
    RET.REL.NODEC R8 `(k) ;)");
  EXPECT_THAT(text, testing::AllOf(HasSubstr("UR4, `(.L_0)"), HasSubstr("R4, 0x40"), HasSubstr("R21, 0x40")));
  EXPECT_THAT(text, Not(HasSubstr(".pinned")));
}

// A call through a register might reach `direct`, but sets no R8 for it.
TEST(ReturnAddresses, NeedNotBeSetByACallThatMayGoElsewhere) {
  EXPECT_THAT(listed(R"(MOV R8, `(a) ;
    CALL.REL.NOINC `(direct) ;
    a: S2R R8, SR_TID.X ;
    CALL.REL.NOINC R2 `(k) ;
    EXIT ;
    .subroutine pointed_to
    CALL.REL.NOINC R2 `(k) ;
    EXIT ;
    .subroutine direct
    RET.REL.NODEC R8 `(k) ;)"),
              testing::AllOf(HasSubstr("MOV R8, `("), Not(HasSubstr(".pinned"))));
}

TEST(Pins, RefuseToMoveWhatNoLabelCanFollow) {
  for (const std::string_view body : {
           "MOV R4, 0x3 ;\nSHF.L.U32 R4, R4, 0x4, RZ ;\nCALL.REL.NOINC `(f) ;\nEXIT ;\n.subroutine f\nRET.REL.NODEC R4 "
           "`(k) ;",
           "MOV R4, 0x20 ;\n.targets `(a)\nBRX R4 `(k) ;\na: EXIT ;",
           "MOV R4, 0x20 ;\nBRX R4 `(k) ;\nEXIT ;",
           "LEPC R4 ;\nEXIT ;",
           ".attribute 0x47 4 0x10 0 0 0\nNOP ;\nEXIT ;",
           "NOP ;\nEXIT ;\n.bank 4\n.relocation address k 16\n.zero 8",
       }) {
    const std::string text = listed(body);
    EXPECT_EQ(disassemble(assemble(text)), text);
    EXPECT_THAT([&] { edited(text); }, testing::ThrowsMessage<Error>(HasSubstr("has moved"))) << text;
  }
}

TEST(JumpTables, LeaveEqualLiteralsAlone) {
  const std::string text = listed(R"(LDC R2, c[0x2][R0+0x4] ;
    .targets `(a) `(b)
    BRX R2 `(k) ;
    a: EXIT ;
    b: EXIT ;
    .bank 2
    .word 0x20 `(a) `(b) 0x30)");
  EXPECT_THAT(text, HasSubstr(".word 0x00000020 `(.L_0) `(.L_1) 0x00000030"));
  const cubin::Function function = assemble(with_nop_before(text, "BRX")).functions[0];
  EXPECT_EQ(function.indirect_branches[0].offset, 0x20);
  EXPECT_THAT(function.bank2.bytes, testing::ElementsAre(0x20, 0, 0, 0, 0x30, 0, 0, 0, 0x40, 0, 0, 0, 0x30, 0, 0, 0));
}

TEST(FunctionPointers, KeepTheirValuesAndLabelsBecomeThem) {
  const std::string text = listed(R"(MOV R2, `(g) ;
    MOV R20, `(back) ;
    CALL.REL.NOINC R2 `(k) ;
    back: EXIT ;
    .subroutine f address=0x200
    RET.REL.NODEC R20 `(k) ;
    .subroutine g
    RET.REL.NODEC R20 `(k) ;)");
  for (const std::string& each : {text, edited(text)}) {
    EXPECT_THAT(each, testing::AllOf(HasSubstr("MOV R2, 0x210"), HasSubstr("f linkage=local address=0x200"),
                                     HasSubstr("g linkage=local address=0x210"), Not(HasSubstr("call_table"))));
  }
}

}  // namespace
}  // namespace warpsmith::assembly
