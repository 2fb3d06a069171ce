// Recipes for memory that is read-only, or that only one thread uses.
#include "stress/recipes.h"

namespace warpsmith::stress {
namespace {

// clang-format off
constexpr std::string_view kLoads[] = {
    "and.b32 $r1, <$r|$u>, 1008; cvt.u64.u32 $d1, $r1; add.s64 $d2, %in, $d1;"
    "$? ld.global<|.nc|.cg|.nc.L1::no_allocate.L2::256B>.<u32 $r|s8 $r|u16 $h|s16 $r|u64 $d|"
    "s32 $d>, [$d2+$[0..2048/8]];",
    "and.b32 $r1, $r, 60; mad.wide.u32 $d1, $r1, 4, %in; ld.global.u32 $r, [$d1]; ld.global.u32 $r, [$d1+4];"
    "$? ld.global.u32 $r, [$d1+8]; ld.global.u32 $r, [$d1+12];",
    "shr.s32 $r1, $r, 26; mul.wide.s32 $d1, $r1, 16; add.s64 $d2, %in, $d1;"
    "ld.global.v4.u32 {$r1, $r2, $r3, $r4}, [$d2+1024]; sub.s32 $r, $r4, $r1; mov.b64 $d, {$r3, $r2};",
    "or.b32 $r1, $r, 0xffffff00; cvt.u64.u32 $d1, $r1; add.s64 $d2, %in, $d1; add.s64 $d3, $d2, -0xffffff00;"
    "ld.global.u8 $r, [$d3];",
    "createpolicy.fractional.L2::evict_last.b64 $d1, 1.0; ld.global.L2::cache_hint.u32 $r, [%in+$[0..400/4]], $d1;",
    "and.b32 $r1, <$r|$u>, 28; mov.u32 $r2, table$n; add.s32 $r3, $r2, $r1; $? ld.const.<u32|s8|u16> $r, [$r3];",
};

// The address or divisor is bad wherever the check fails, so the work must not be done early.
constexpr std::string_view kChecked[] = {
    "setp.lt.u32 $p1, $rA, 1024; mad.wide.u32 $d1, $rA, 4, %in; @$p1 ld.global<|.nc>.u32 $r, [$d1];",
    "mov.b32 $r1, <$r|$u>; setp.ge.u32 $p1, $r1, 1024; @$p1 bra $L1; mad.wide.u32 $d1, $r1, 4, %in;"
    "ld.global<|.nc>.u32 $r2, [$d1]; add.s32 $r, $r2, $R; $L1:",
    "mov.b32 $r1, <$r|$u>; set.lt.u32.u32 $r2, $r1, 1024; and.b32 $r2, $r2, $[1..5]; mad.wide.u32 $d1, $r1, 4, %in;"
    "$L1: setp.eq.s32 $p1, $r2, 0; @$p1 bra $L2; ld.global<|.nc>.u32 $r3, [$d1]; mad.lo.s32 $rA, $rA, 3, $r3;"
    "sub.s32 $r2, $r2, 1; bra $L1; $L2:",
    "and.b32 $r1, <$r|$u>, 7; sub.s32 $r2, 1024, $r1; $L1: setp.ge.s32 $p1, $r2, 1024; @$p1 bra $L2;"
    "mad.wide.s32 $d1, $r2, 4, %in; ld.global<|.nc>.u32 $r3, [$d1]; mad.lo.s32 $rA, $rA, 3, $r3; add.s32 $r2, $r2, 1;"
    "bra $L1; $L2:",
    "and.b32 $r1, $r, 3; setp.eq.s32 $p1, $r1, 0; @$p1 bra $L1; <div|rem>.u32 $r, $r, $r1; $L1:",
};

// Neighbouring words invite one wide access, and loops invite unrolling, while another pointer may touch the same word.
constexpr std::string_view kNeighbours[] = {
    // A walk in small steps fetches whole lines.
    "mov.b64 $d1, %in; mov.b32 $r1, 0; $L1: ld.global<|.nc>.u32 $r2, [$d1]; ld.shared.u32 $r3, [%slot+$[0..12/4]];"
    "mad.lo.s32 $rA, $r2, $r3, $rA; add.s64 $d1, $d1, <4|16|64|128>; add.s32 $r1, $r1, 1; setp.lt.u32 $p1, $r1, $[2..9];"
    "@$p1 bra $L1;",
    // The second load is preloaded. Where its guard is false, its address is bad.
    "and.b64 $d1, $d, 28; add.s64 $d2, %mine, $d1; ld.global.u32 $r1, [%mine]; st.global.u32 [$d2], $r1;"
    "setp.lt.u32 $p1, $rA, 8; mad.wide.u32 $d3, $rA, 4, %mine; @$p1 ld.global.u32 $r, [$d3];"
    "st.global.u32 [$d2], $r; <|fence.acq_rel.gpu;> ld.global.u32 $r, [%mine+$[16..28/4]];",
    "and.b64 $d1, $d, 28; add.s64 $d2, %mine, $d1; ld.global.u32 $r1, [%mine+$1<0|4|16>];"
    "<st.global.u32 [$d2], $r|st.u32 [%any+4], $r|mov.b32 $r, $r>; ld.global.u32 $r2, [%mine+$1+4];"
    "ld.global.u32 $r, [%mine+$1+8]; ld.global.u32 $r, [%mine+$1+12]; sub.s32 $r, $r1, $r2;",
    "and.b64 $d1, $d, 28; add.s64 $d2, %mine, $d1; st.global.u32 [%mine+$1<0|4|16>+4], $R; "
    "$? st.global.u32 [%mine+$1], $R;"
    "<ld.global.u32 $r, [$d2]|ld.u32 $r, [%any]|st.global.u32 [$d2], $r|mov.b32 $r, $r>;"
    "st.global.u32 [%mine+$1+8], $R; st.global.u32 [%mine+$1+12], $R;",
    "and.b64 $d1, $d, <4|8|12>; add.s64 $d2, %mine, $d1; mov.b64 $d3, %mine; and.b32 $r1, <$r|$u|3>, 3;"
    "$L1: ld.global.u32 $r2, [$d3]; add.s32 $r2, $r2, $R; st.global.u32 [$d2], $r2; add.s64 $d2, $d2, 4;"
    "add.s64 $d3, $d3, 4; sub.s32 $r1, $r1, 1; setp.ge.s32 $p1, $r1, 0; @$p1 bra $L1;",
    "mov.b32 $r1, 0; $L1: ld.global.u32 $r2, [%mine+$[0..12/4]]; add.s32 $r2, $r2, $r1; st.u32 [%any+$[0..12/4]], $r2;"
    "add.s32 $r1, $r1, 1; setp.lt.u32 $p1, $r1, $[2..6]; @$p1 bra $L1;",
};

constexpr std::string_view kGeneric[] = {
    "$? st.<u32 [%any+$[0..12/4]], $R|u8 [%any+$[0..15]], $r|u64 [%any+<0|8>], $d|v2.u32 [%any+8], {$r, $r}>;",
    "cvt.u64.u32 $d1, %slot; cvta.shared.u64 $d2, $d1; add.s64 $d2, $d2, $[0..12/4]; cvta.to.shared.u64 $d3, $d2;"
    "$? st.u32 [$d2], $r; ld.shared.u32 $r, [$d3];",
    "$? ld.<u32 $r, [%any+$[0..12/4]]|s16 $r, [%any+$[0..14/2]]|u64 $d, [%any]>;",
};

constexpr std::string_view kGlobal[] = {
    "$? st.global.<u32 [%mine+$[0..28/4]], $R|u16 [%mine+$[0..30/2]], $h|v4.u32 [%mine+<0|16>], {$r, $r, $r, $r}>;",
    "$? ld<.global|.volatile.global>.<u32 $r, [%mine+$[0..28/4]]|u8 $r, [%mine+$[0..31]]|u64 $d, [%mine+$[0..24/8]]>;",
    "and.b64 $d1, $d, 28; add.s64 $d2, %mine, $d1; $? <st.global.u32 [$d2], $r|ld.global.u32 $r, [$d2]>;",
    "$? atom.global.<add.u|max.s|exch.b|xor.b|inc.u>32 $r, [%mine+$[0..28/4]], $R;",
    // It has the shape of a ticket, which is given a release.
    "st.global.u32 [%mine+4], $r; mov.u32 $r1, $r; mov.u32 $r2, %nctaid.x; sub.u32 $r3, $r2, 1;"
    "$? atom.global.<inc.u32 $r1, [%mine], $r2|add.u32 $r1, [%mine], 1>; setp.<eq|ne>.u32 $p, $r1, $r3;",
    "$? red.global.<add.u32 [%counters], $R|max.s32 [%counters+4], $r|xor.b32 [%counters+8], $r|"
    "add.u64 [%counters+16], $d>;",
    // The threads that a guard leaves out of a warp's total must not count.
    "@$p red.global.<min.s32 [%counters+12], $r|add.u32 [%counters], $r>;",
};

constexpr std::string_view kShared[] = {
    "$? st.shared.<u32 [%slot+$[0..12/4]], $R|u8 [%slot+$[0..15]], $h|v2.u64 [%slot], {$d, $d}>;",
    "$? ld.shared.<u32 $r, [%slot+$[0..12/4]]|s16 $h, [%slot+$[0..14/2]]|u64 $d, [%slot+8]>;",
    "and.b32 $r1, $r, 12; <add.s|or.b>32 $r2, %slot, $r1; $? <st.shared.u32 [$r2], $r|ld.shared.u32 $r, [$r2]>;",
    "$? atom.shared.<add.u32 $r, [%slot], $R|min.u32 $r, [%slot+4], $R|cas.b32 $r, [%slot+4], $R, $r>;",
};

constexpr std::string_view kLocal[] = {
    "$? st.local.<u32 [frame+$[0..60/4]], $R|u8 [frame+$[0..63]], $r|u64 [frame+$[0..56/8]], $d>;",
    "$? ld.local.<u32 $r, [frame+$[0..60/4]]|s8 $r, [frame+$[0..63]]|u64 $d, [frame+$[0..56/8]]>;",
    "and.b64 $d1, $d, 60; mov.u64 $d2, frame; add.s64 $d3, $d2, $d1; "
    "$? <st.local.u32 [$d3], $r|ld.local.u32 $r, [$d3]>;",
    "$(far) mov.u64 $d1, frame; cvt.u64.u32 $d2, $r9; sub.s64 $d3, $d1, $d2;"
    "<st.local.u32 [$d3+$9+$[0..60/4]], $r|ld.local.u32 $r, [$d3+$9+$[0..60/4]]>;",
};

// A pointer far below its object, and an offset that brings it back. The offset is at the edge of what an instruction
// holds, so the later words of a vector may be past it.
constexpr std::string_view kFarOffsets[] = {
    "$(far) $(table $r1) sub.s32 $r2, $r1, $r9; <ld.const.u32 $r, [$r2+$9+$[0..28/4]]|"
    "ld.const.u64 $d, [$r2+$9+$[0..24/8]]|ld.const.v2.u64 {$d1, $d2}, [$r2+$9]; xor.b64 $d, $d1, $d2>;",
    "$(far) $(table $r5) sub.s32 $r6, $r5, $r9; ld.const.v4.u32 {$r1, $r2, $r3, $r4}, [$r6+$9+<0|16>];"
    "sub.s32 $r, $r4, $r1; mov.b64 $d, {$r3, $r2};",
    "$(far) sub.s32 $r1, %slot, $r9; <st.shared.v4.u32 [$r1+$9], {$r, $r, $r, $r}|ld.shared.u64 $d, [$r1+$9+8]|"
    "atom.shared.add.u32 $r, [$r1+$9+12], $R>; ld.shared.u32 $r, [$r1+$9+$[0..12/4]];",
    "$(far) cvt.u64.u32 $d1, $r9; sub.s64 $d2, %mine, $d1; <st.global.v4.u32 [$d2+$9+16], {$r, $r, $r, $r}|"
    "ld.global.u64 $d, [$d2+$9+8]|atom.global.xor.b32 $r, [$d2+$9+12], $R>; ld.global.u32 $r, [$d2+$9+$[0..28/4]];",
    "$(far) cvt.u64.u32 $d1, $r9; sub.s64 $d2, %any, $d1; st.u32 [$d2+$9+$[0..12/4]], $r; ld.u64 $d, [$d2+$9+8];",
    "$(far) cvt.u64.u32 $d1, $r9; add.s64 $d2, %in, $d1; ld.global<|.nc>.u32 $r, [$d2+-$9+$[0..64/4]];"
    "ld.global.u64 $d, [$d2+-$9+$[0..64/8]];",
};

// Runs of accesses to a few bytes of one base, so that later ones find, hide or overwrite what earlier ones left.
constexpr std::string_view kReuse[] = {
    "$(own-bytes) $(count 3..9) $(each $(nearby))",
    "$(own-bytes) $(nearby) $(nearby) <|$(flat)|st.u32 [%any+$[0..12/4]], $r;> $(nearby) $(nearby)",
    "$(own-bytes) $(nearby) $(nearby) $(test) @$p1 bra $L1; $(nearby) <|$(wild)|bra $L2;> $L1: <|$(nearby)> $L2:"
    "$(nearby) $(nearby)",
    "$(own-bytes) mov.b32 $r1, $[0..3]; $(nearby) $L1: $(nearby) <|$(nearby)|$(flat)> $(again) @$p2 bra $L1; $(nearby)",
    // A load of one address in every iteration, which something in the loop may write.
    "$(own-bytes) and.b32 $r1, <$r|$u>, 3; $L1: <|$(test) @$p1 bra <$L2|$L3>;> ld$2.u32 $r2, [$3+$[0..12/4]];"
    "mad.lo.s32 $rA, $rA, 3, $r2; <|$(alone)|$(nearby)|st.u32 [%any+$[0..12/4]], $rA;> $L2: $(again) @$p2 bra $L1; $L3:",
    // Its address is bad in the threads that never get to it.
    "mov.b32 $r3, <$r|$u>; mad.wide.u32 $d1, $r3, 4, %in; mov.b32 $r1, $[0..3]; $L1: setp.ge.u32 $p1, $r3, 1024;"
    "<@$p1 bra <$L2|$L3>;|@!$p1> ld.global<|.nc>.u32 $rA, [$d1]; mad.lo.s32 %sum, %sum, 33, $rA; $L2: $(again)"
    "@$p2 bra $L1; $L3:",
};

// Copies whose addresses are worked out early, in a branch that may become a guard.
constexpr std::string_view kCopies[] = {
    "and.b32 $r1, $r, 1008; mad.wide.u32 $d1, $r1, 1, %in; add.s64 $d2, $d1, $[0..2048/16]; $(flat) $(fork)"
    "<|@$p1 bra $L1;> $(count 0..40) $(each mad.lo.s32 $rA, $rA, $K, $r1;)"
    "$? cp.async.<ca.shared.global [%slot+$[0..12/4]], [$d2], 4|cg.shared.global [%slot], [$d2], 16>;"
    "$L1: cp.async.wait_all; ld.shared.u32 $r, [%slot+$[0..12/4]];",
};

// A local array whose indices are constant once its loops are unrolled.
constexpr std::string_view kArrays[] = {
    "mov.u64 $d1, frame; cvta.local.u64 $d2, $d1; add.s64 $d3, $d2, $[0..60/4]; cvta.to.local.u64 $d4, $d3;"
    "$? st.u32 [$d3], $r; ld.local.u32 $r, [$d4];",
    "mov.u64 $d1, frame; mov.b32 $r1, $[1..7]; $L1: ld.local.u32 $r2, [$d1+4]; add.s32 $r2, $r2, $R;"
    "<|$(test) @$p1 bra $L2;|$(test) @$p1> st.local.<u32|u8|u16> [$d1], $r2; add.s64 $d1, $d1, 4; $(again) @$p2 bra $L1;"
    "$L2: ld.local.<u32|s8|u16> $r, [frame+$[0..28/4]];",
    "$? st.local.<v2.u32 [frame+$[0..56/8]], {$r, $r}|u8 [frame+$[0..63]], $r|u16 [frame+$[0..62/2]], $r>; $(wild)"
    "$? ld.local.<u32 $r, [frame+$[0..60/4]]|s8 $r, [frame+$[0..63]]|u16 $r, [frame+$[0..62/2]]|u64 $d, [frame+8]>;",
};
// clang-format on

using enum Together;

constexpr Family kFamilies[] = {
    {.name = "loads", .weight = 10, .recipes = kLoads},
    {.name = "checked", .weight = 5, .iterations = 2, .recipes = kChecked},
    {.name = "neighbours", .weight = 5, .iterations = 2, .recipes = kNeighbours},
    {.name = "generic", .weight = 6, .recipes = kGeneric},
    {.name = "global", .weight = 10, .recipes = kGlobal},
    {.name = "shared", .weight = 10, .recipes = kShared},
    {.name = "local", .weight = 10, .kernel_only = true, .recipes = kLocal},
    {.name = "reuse", .weight = 8, .iterations = 4, .recipes = kReuse},
    {.name = "arrays", .weight = 6, .kernel_only = true, .iterations = 2, .recipes = kArrays},
    {.name = "copies", .weight = 3, .iterations = 1, .recipes = kCopies},
    {.name = "far-offsets", .weight = 5, .recipes = kFarOffsets},
};

}  // namespace

std::span<const Family> memory_families() { return kFamilies; }

}  // namespace warpsmith::stress
