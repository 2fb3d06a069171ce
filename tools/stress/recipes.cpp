#include "stress/recipes.h"

namespace warpsmith::stress {
namespace {

// clang-format off
constexpr std::string_view kTests[] = {
    "setp.<lt|le|gt|ge>.<s|u>32 $p1, $r, $r;",
    "setp.<lt|ge>.s32 $p1, $r, <0|1|-1|$K>;",
    "and.b32 $r90, $r, <1|2|3|6|128>; setp.<eq|ne>.b32 $p1, $r90, 0;",
    "setp.<lt|ge|eq|ne>.u32 $p1, <%lane|%thread>, $[0..33];",
    "setp.<lt|gt>.<s|u>64 $p1, $d, $D;",
    "setp.<lt|gt>.<and|or|xor>.s32 $p1, $r, $R, $P;",
    "<mov|not>.pred $p1, $p;",
};

constexpr std::string_view kWords[] = {
    "$? <add|sub>.s32 $r, $r, $R;",
    "$? <add|sub>.s32 $r, $R, $r;",
    "$? <and|or|xor|xor>.b32 $r, $r, $R;",
    "$? mul.<lo|lo|hi>.<s|u>32 $r, $r, $R;",
    "$? mad.<lo|lo|hi>.<s|u>32 $r, $r, $R, $R;",
    "$? <min|max>.<s|u>32 $r, $r, $R;",
    "$? <abs.s|neg.s|not.b|mov.b|brev.b|popc.b|clz.b|bfind.u|bfind.s|cnot.b>32 $r, $r;",
    "$? mov.b32 $r, $R;",
    "$? <shl.b|shr.u|shr.s>32 $r, $r, <$[0..33]|$[0..8]|$r>;",
    "and.b32 $r1, $r, <31|31|63>; $? <shl.b|shr.u|shr.s>32 $r, $R, $r1;",
    "shl.b32 $r1, $r, $[1..8]; <add.s|sub.s|or.b>32 $r, $r1, $R;",
    "<add|sub>.s32 $r1, $r, $R; <add|sub>.s32 $r, $R, $r1;",
    "<and|or|xor>.b32 $r1, $r, $R; <not|mov>.b32 $r2, $r; <and|or|xor>.b32 $r, $r1, $r2;",
    "<shl.b|shr.u|shr.s>32 $r1, $r, $[0..31]; <shl.b|shr.u|shr.s>32 $r2, $r1, $[0..31]; and.b32 $r, $r2, $K;",
    "and.b32 $r1, $r, $K; <or.b|add.s|sub.s|mul.lo.s|min.u|max.s>32 $r2, $r1, $K; <shr.s|shr.u>32 $r, $r2, $[0..31];",
    "$? lop3.b32 $r, $r, $R, $R, $[0..255];",
    "$? shf.<l|r>.<wrap|clamp>.b32 $r, $R, $r, <$[0..40]|$r>;",
    "$? bfe.<s|u>32 $r, $r, $[0..31], $[0..32];",
    "$? bfi.b32 $r, $R, $r, $[0..31], $[0..31];",
    "$? <add.sat.s32|sub.sat.s32|mul24.lo.s32|mul24.hi.u32|max.relu.s32> $r, $r, $R;",
    "$? <sad.s32|sad.u32|dp4a.u32.s32|dp4a.s32.s32> $r, $r, $r, $R;",
    "$? <szext.wrap.s32|szext.clamp.u32|bmsk.clamp.b32> $r, $r, $[0..33];",
    "$? selp.b32 $r, $R, $R, $p;",
    "$? slct.b32.s32 $r, $r, $R, $r;",
    "$? set.<lt|ge|eq|ne>.u32.<s|u>32 $r, $r, $R;",
    "$? setp.<lt|le|gt|ge|eq|ne>.<s|u>32 $p, $r, $R;",
    "$? setp.<lt|ge|ne>.<and|or|xor>.<s|u>32 $p, $r, $R, $P;",
    "setp.<lt|ge>.<and|or>.s32 $p1|$p2, $r, $R, $P; selp.b32 $r, $R, $R, $p1; mov.pred $p, $p2;",
    "$? <and|or|xor>.pred $p, $p, $p;",
    "mov.b32 $r1, $rA; mov.b32 $rA, $rB; mov.b32 $rB, $r1;",
    "mad.lo.s32 %sum, %sum, 33, $r;",
    "mad.lo.s32 %sum, %sum, 33, $r; add.s32 $r, %sum, $U;",
};

constexpr std::string_view kDoubleWords[] = {
    "$? <add.s|sub.s|and.b|or.b|xor.b|mul.lo.s>64 $d, $d, $D;",
    "$? <mul.hi|min|max>.<s|u>64 $d, $d, $D;",
    "$? mad.<lo|hi>.<s|u>64 $d, $d, $D, $D;",
    "$? mul.wide.<s|u>32 $d, $r, $R;",
    "$? mad.wide.<s|u>32 $d, $r, $R, $D;",
    "cvt.$1<s|u>64.$132 $d1, $r; <shl.b64 $d2, $d1, $[0..34]|mul.lo.s64 $d2, $d1, $K>; <add|sub>.s64 $d, $d, $d2;",
    "cvt.$1<s|u>64.$132 $d1, $r; cvt.$2<s|u>64.$232 $d2, $r; <add.s|mul.lo.s|sub.s|min.s|max.u>64 $d, $d1, $d2;",
    "cvt.$1<s|u>64.$132 $d1, $r; setp.<lt|le|gt|eq>.<s|u>64 $p, $d1, $D;",
    "$? <shl.b|shr.u|shr.s>64 $d, $d, $[0..65];",
    "and.b32 $r1, $r, <31|63|127>; <shl.b|shr.u|shr.s>64 $d, $D, $r1;",
    "$? <abs.s|neg.s|not.b|brev.b|mov.b>64 $d, $d;",
    "$? <popc.b|clz.b|bfind.u|bfind.s|cvt.u32.u|cvt.sat.s32.s|cvt.sat.u32.s>64 $r, $d;",
    "$? bfe.<s|u>64 $d, $d, $[0..63], $[0..64];",
    "$? bfi.b64 $d, $d, $d, $[0..63], $[0..63];",
    "$? mov.b64 $d, {$r, $r};",
    "mov.b64 {$r1, $r2}, $d; xor.b32 $r, $r1, $r2;",
    "$? selp.b64 $d, $D, $D, $p;",
    "$? setp.<lt|le|gt|ge|eq|ne>.<s|u>64 $p, $d, $D;",
};

// Halves that could share a register, and are then widened and compared.
constexpr std::string_view kHalves[] = {
    "$? <add.s|sub.s|mul.lo.s|mul.hi.s|mul.hi.u|and.b|or.b|xor.b|min.s|max.s|min.u|max.u>16 $h, $h, $H;",
    "$? <abs.s|neg.s|not.b>16 $h, $h;",
    "$? <shl.b|shr.u|shr.s>16 $h, $h, $[0..17];",
    "$? mad.lo.s16 $h, $h, $H, $H;",
    "$? <mul.wide.s16|mul.wide.u16> $r, $h, $H;",
    "$? <cvt.s32.s16|cvt.u32.u16|cvt.s32.s8|cvt.u32.u8> $r, $h;",
    "$? <cvt.u16.u32|cvt.sat.s16.s32|cvt.sat.u16.s32|cvt.s16.s8> $h, $r;",
    "$? cvt.$1<s|u>64.$116 $d, $h;",
    "$? setp.<lt|le|gt|eq|ne>.<s|u>16 $p, $h, $H;",
    "$? selp.b16 $h, $H, $H, $p;",
    "$? mov.b32 $r, {$h, $h};",
    "$? <add|min|max>.<s|u>16x2 $r, $r, $r;",
    "mov.b32 {$h1, $h2}, $r; $1<abs|neg>.s16 $h3, $h1; $1.s16 $h4, $h2; <min|add>.s16 $h, $h3, $h4;"
    "cvt.s32.s16 $r1, $h3; cvt.$2<s|u>32.$216 $r2, $h4; setp.<lt|gt|eq>.s32 $p, $r1, $r2; mov.b32 $r, {$h4, $h3};",
    "selp.b16 $h1, -32768, $h, $p; <abs|neg>.s16 $h2, $h1; cvt.s32.s16 $r1, $h2; "
    "set.<lt|ge>.u32.s32 $r, $r1, <0|32768>;",
};

constexpr std::string_view kDivisions[] = {
    "<div|rem>.<s|u>32 $r, $r, <1|2|3|7|10|16|641|-3|-16|65537|0x7fffffff>;",
    "<div|rem>.<s|u>64 $d, $d, <1|3|8|10|-7|1000003|0x100000001>;",
    "<div|rem>.<s|u>16 $h, $h, <3|4|10|-5>;",
    "and.b32 $r1, <$r|$u>, <14|0xfffc|-4>; or.b32 $r2, $r1, 2; $? <div|rem>.<s|u>32 $r, $R, $r2;",
    "and.b64 $d1, $d, <0xfffc|0xfffffffc|-4>; or.b64 $d2, $d1, 2; $? <div|rem>.<s|u>64 $d, $d, $d2;",
};

constexpr std::string_view kExtremes[] = {
    "neg.s32 $r1, $rA; max.s32 $r2, $rA, $r1; <max|min>.s32 $r, $r2, $R;",
    "sub.s32 $r1, $r, $R; max.s32 $r2, $r1, $R; sub.s32 $r3, $R, $r2; <max|min>.s32 $r, $r3, <0|$r>;",
    "<add|sub>.s32 $r1, $r, $R; <min|max>.<s|u>32 $r2, $r1, $R; <min|max>.<s|u>32 $r, $r2, <0|$R>;",
    "setp.<lt|le|gt|ge>.<s|u>32 $p1, $rA, $rB; selp.b32 $r, <$rA, $rB|$rB, $rA>, $p1;",
    "neg.s32 $r1, $rA; setp.<lt|gt>.s32 $p1, $rA, <0|1|-1>; selp.b32 $r, <$r1, $rA|$rA, $r1>, $p1;",
};

// Fields that start or end past the top of their register.
constexpr std::string_view kFields[] = {
    "<bfe.s32 $r, $r|bfe.u32 $r, $r|bfi.b32 $r, $R, $r>, $[0..40], $[24..40];",
    "<bfe.s64 $d, $d|bfe.u64 $d, $d|bfi.b64 $d, $D, $d>, $[30..70], $[30..70];",
    "and.b32 $r1, $r, 63; and.b32 $r2, $r, 63; "
    "<bfe.s32 $r, $r|bfe.u32 $r, $r|bfi.b32 $r, $R, $r|bfe.s64 $d, $d>, $r1, $r2;",
};

constexpr std::string_view kBytes[] = {
    "$? prmt.b32 $r, $r, $R, <$[0..65535]|$r>;",
    "prmt.b32 $r1, $r, <0|$r>, <0x7770|0x4441|0x8880|0x9991|0xaaa2|0xbbb3|0x9910>; and.b32 $r, $r1, <255|0xff00|$K>;",
    "shr.<s|u>32 $r1, $r, $[0..24/8]; cvt.$1<s|u>32.$18 $r2, $r1; <and.b|add.s|min.s>32 $r, $r2, $R;",
    "mov.b32 {$h1, $h2}, $r; shr.<s|u>16 $h3, <$h1|$h2>, <0|8>; cvt.$1<s|u>32.$18 $r, $h3;",
    "<bfe.u32 $r1, $r, $[0..24/8], 8|prmt.b32 $r1, $r, 0, $[0x4440..0x4443]|shr.u32 $r1, $r, 24>;"
    "mul.wide.u32 $d1, $r1, 4; add.s64 $d2, %in, $d1; ld.global.u32 $r, [$d2];",
    "prmt.b32 $r1, $r, 0, <0x8880|0x9991|0xbbb3>; cvt.s64.s32 $d1, $r1; add.s64 $d2, %in, $d1;"
    "ld.global.<s|u>8 $r, [$d2+128];",
};

constexpr std::string_view kCarries[] = {
    "$1<add|sub>.cc.u32 $r, $r, $R; $1c.u32 $r, $R, $R;",
    "shl.b32 $r1, $r, $[1..31]; shr.u32 $r2, $r, $[1..31]; $1<add|sub>.cc.u32 $r, $R, $r1; $1c.cc.u32 $r, $r2, $R;"
    "$1c.u32 $r, <0|$R>, 0;",
    "mad.lo.cc.u32 $r, $rA, $R, $R; madc.hi.cc.<s|u>32 $r, $rA, $R, $R; "
    "<addc.u32 $r, $R, 0|madc.lo.u32 $r, $r, $R, $R>;",
    "$1<add|sub>.cc.u64 $d, $D, $D; $1c.cc.u64 $d, $d, $D; $1c.u32 $r, $R, 0;",
    "$1<add|sub>.cc.u32 $r, $R, $R; @$pA $1c.cc.u32 $r, $r, $R; $? $1.cc.u32 $r, $r, $R; @$pA $1c.u32 $r, $r, $R;",
    "$1<add|sub>.cc.u32 $r1, $r, $R; $1.cc.u32 $r2, $K, $K; xor.b32 $r, $r1, $r2; $1c.u32 $r, $r, 0;",
};

// Every operation names its rounding, so nothing may fuse. The bits of a NaN never reach an integer.
constexpr std::string_view kFloats[] = {
    "$? <add|sub|mul>.<rn|rn|rz|rm|rp>.f32 $f, $f, $F;",
    "$? fma.<rn|rn|rz|rm|rp>.f32 $f, $f, $F, $F;",
    "$? <add|sub|mul>.<rn|rn|rz|rm|rp>.f64 $g, $g, $G;",
    "$? fma.<rn|rz>.f64 $g, $g, $G, $G;",
    "$? <min|max>.f32 $f, $f, $F;",
    "$? <min|max>.f64 $g, $g, $G;",
    "<abs|neg>.f32 $f1, $f; <abs|neg|mov>.f32 $f2, $f; <add.rn|mul.rn|add.rn.sat|min>.f32 $f, $f1, $f2;",
    "<abs|neg>.f64 $g1, $g; <add|mul>.rn.f64 $g, $G, $g1;",
    "$? cvt.<rn|rz|rm>.f32.<s32 $f, $r|u32 $f, $r|s16 $f, $h|s64 $f, $d|f64 $f, $g>;",
    "$? cvt.<rn.f64.s32 $g, $r|rn.f64.u64 $g, $d|f64.f32 $g, $f>;",
    "$? cvt.<rni|rzi|rmi|rpi>.<s32.f32 $r|u32.f32 $r|f32.f32 $f>, $f;",
    "setp.num.f64 $p1, $gA, $gA; @$p1 cvt.<rni|rzi>.<s64.f64 $d|u64.f64 $d|s32.f64 $r>, $gA;",
    "$? setp.<lt|le|gt|eq|ne|ltu|geu|neu|num|nan>.<f32 $p, $f, $F|f64 $p, $g, $G>;",
    "$? selp.<f32 $f, $F, $F|f64 $g, $G, $G>, $p;",
    "setp.<lt|gt|leu>.f32 $p1, $fA, $fB; selp.f32 $f, $fA, $fB, $p1;",
    "mov.b32 $f, $r;",
    "setp.num.f32 $p1, $fA, $fA; @$p1 mov.b32 $r, $fA;",
};

constexpr std::string_view kRoots[] = {
    "$? div.<rn|rn|rz>.<f32 $f, $F, $f|f32 $f, $f, $F|f64 $g, $G, $g>;",
    "$? <sqrt|rcp>.rn.<f32 $f, $f|f64 $g, $g>;",
};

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
    "$? ld.<u32 $r, [%any+$[0..12/4]]|s16 $r, [%any+$[0..14/2]]|u64 $d, [%any]>;",
};

constexpr std::string_view kGlobal[] = {
    "$? st.global.<u32 [%mine+$[0..28/4]], $R|u16 [%mine+$[0..30/2]], $h|v4.u32 [%mine+<0|16>], {$r, $r, $r, $r}>;",
    "$? ld<.global|.volatile.global>.<u32 $r, [%mine+$[0..28/4]]|u8 $r, [%mine+$[0..31]]|u64 $d, [%mine+$[0..24/8]]>;",
    "and.b64 $d1, $d, 28; add.s64 $d2, %mine, $d1; $? <st.global.u32 [$d2], $r|ld.global.u32 $r, [$d2]>;",
    "$? atom.global.<add.u|max.s|exch.b|xor.b|inc.u>32 $r, [%mine+$[0..28/4]], $R;",
    "$? red.global.<add.u32 [%counters], $R|max.s32 [%counters+4], $r|xor.b32 [%counters+8], $r|"
    "add.u64 [%counters+16], $d>;",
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
};

constexpr std::string_view kVotes[] = {
    "$(test) vote.sync.<all.pred $p|any.pred $p|uni.pred $p|ballot.b32 $r>, <$p1|!$p1>, $m;",
    "redux.sync.<add.s32|min.s32|max.u32|xor.b32|or.b32> $r, $r, $m;",
    "and.b32 $r1, $r, 3; match.any.sync.b32 $r, $r1, $m;",
    "bfind.u32 $r1, $m; shfl.sync.idx.b32 $r, $r, $r1, 31, $m;",
    "bar.warp.sync $m;",
};

constexpr std::string_view kShuffles[] = {
    "shfl.sync.<bfly|down|idx>.b32 $r, $r, <$[0..31]|$r>, <31|31|0x181f>, -1;",
    "shfl.sync.up.b32 $r1|$p1, $rA, $[1..8], 0, -1; @$p1 add.s32 $rA, $rA, $r1;",
    "shfl.sync.bfly.b32 $r1, $rA, <1|2|16>, 31, -1; <add|max>.s32 $rA, $rA, $r1;",
};

constexpr std::string_view kExchanges[] = {
    "bar.sync 0; xor.b32 $r1, %thread, $[1..31]; <mov.b32 $r2, $r1|sub.s32 $r2, $N - 1, $r1>; mov.u32 $r3, slots$n;"
    "mad.lo.s32 $r4, $r2, 16, $r3; ld.shared.u32 $r, [$r4+$[0..12/4]]; <bar|barrier>.sync <0|1>;",
    "st.shared.u32 [%slot], $r; bar.warp.sync -1; xor.b32 $r1, %slot, $[16..496/16]; ld.shared.u32 $r, [$r1];"
    "bar.warp.sync -1;",
    "bar.sync 0; xor.b32 $r1, %thread, $[1..31]; sub.s32 $r2, $r1, %thread; mad.wide.s32 $d1, $r2, 64, %mine;"
    "ld.global.u32 $r, [$d1+$[0..28/4]]; bar.sync 0;",
    "$(test) bar.red.<popc.u32 $r|and.pred $p|or.pred $p>, 0, $p1;",
};

constexpr std::string_view kUniform[] = {
    "<add.s|sub.s|xor.b|mul.lo.s|and.b|max.s|mul.hi.u>32 $u, $u, $U;",
    "<shl.b|shr.u|shr.s>32 $u, $u, $[0..9];",
    "setp.<lt|ne>.s32 $p1, $u, $U; selp.b32 $u, $U, $U, $p1;",
    "and.b32 $r1, $u, 1020; cvt.u64.u32 $d1, $r1; add.s64 $d2, %in, $d1; ld.global.u32 $u, [$d2];",
};

constexpr std::string_view kUniformBranches[] = {
    "setp.<lt|gt>.<s|u>32 $p1, $u, $U; @$p1 bra<|.uni> $L1; $(same) $L1:",
    "and.b32 $r1, $u, <1|4>; setp.eq.s32 $p1, $r1, 0; @$p1 bra $L1; $(same) bra.uni $L2; $L1: $(same) $L2:",
};

// Short arms invite predication.
constexpr std::string_view kBranches[] = {
    "$(test) @$p1 bra $L1; $(wild) $L1:",
    "$(test) @!$p1 bra $L1; $(wild) bra $L2; $L1: $(wild) $L2:",
    "$(test) @$p1 bra $L1; $L2: $(cold) $L1: $(wild) bra $L2;",
    "$(test) @$p1 bra $L1; $(wild) @$P bra $L2; $L1: $(wild) $L2:",
    "$(open) $L8: $(wild) $L9:",
    "mov.b32 $r1, $R; $(test) @$p1 bra $L1;"
    "<not.b32 $r1, $r1|xor.b32 $r1, $r1, $R|lop3.b32 $r1, $r1, $r, $r, $[0..255]|prmt.b32 $r1, $r1, $r, $[0..65535]>;"
    "$L1: mov.b32 $r, $r1;",
    "setp.<lt|ge>.s32 $p1, $rA, $rB; @$p1 bra $L1; setp.<lt|le|gt>.u32 $p2, $rA, $rB; @$p2 bra $L2; not.b32 $r, $r;"
    "$L1: xor.b32 $r, $r, $R; $L2:",
    "shr.u32 $r1, %thread, 5; setp.<eq|ne>.s32 $p1, $r1, <0|1>; @$p1 bra $L1; $(warp) $L1:",
};

constexpr std::string_view kMaskedBranches[] = {
    "$(test) vote.sync.ballot.b32 $r1, $p1, $m; @!$p1 bra $L1; $(r1) $L1:",
    "$(test) vote.sync.ballot.b32 $r1, $p1, $m; xor.b32 $r2, $r1, $m; @$p1 bra $L1; $(r2) bra $L2; $L1: $(r1) $L2:",
    "$(test) vote.sync.any.pred $p2, $p1, $m; @$p2 bra $L1; $(warp) $L1:",
};

constexpr std::string_view kJumps[] = {"$(test) @$p1 bra $X;"};

constexpr std::string_view kSwitches[] = {
    "and.b32 $r1, <$r|$u>, 3; $L5: .branchtargets $L1, $L2, <$L1|$L3>, $L4; brx.idx $r1, $L5;"
    "$L1: $(wild) bra $L4; $L2: $(wild) $L3: $(wild) $L4:",
};

constexpr std::string_view kLoops[] = {
    "and.b32 $r1, $r, 3; $L1: $(pass-on) $(wild) sub.s32 $r1, $r1, 1; setp.ge.s32 $p1, $r1, 0; @$p1 bra $L1;",
    "mov.b32 $r1, 0; $L1: $(same) add.s32 $r, $r, $r1; add.s32 $r1, $r1, 1; setp.<lt|ne>.s32 $p1, $r1, $[1..5];"
    "@$p1 bra $L1;",
    "and.b32 $r1, $r, 3; $L1: setp.le.s32 $p1, $r1, 0; @$p1 bra $L9; $(open) $L8: sub.s32 $r1, $r1, 1; bra $L1;"
    "$L9: xor.b32 $r, $r, $r1;",
    // The counter is the same in all lanes until they leave, each in its own time.
    "mov.b32 $r1, 0; $L1: $(open) $L8: add.s32 $r1, $r1, 1; $(test) setp.lt.and.u32 $p2, $r1, 4, $p1; @$p2 bra $L1;"
    "$L9: mad.lo.s32 $r, $r1, $U, $r;",
    "and.b32 $r1, $r, 60; mad.wide.u32 $d1, $r1, 4, %in; add.s64 $d2, $d1, $[4..20/4]; $L1: ld.global.u32 $r2, [$d1];"
    "<add.s|xor.b>32 $rA, $rA, $r2; $(flat) add.s64 $d1, $d1, 4; setp.<ne.s|lt.u>64 $p1, $d1, $d2; @$p1 bra $L1;",
    "$1<add|sub>.cc.u32 $r, $r, $R; mov.b32 $r1, $[1..5]; $L1: $1c.cc.u32 $rA, $rA, $R; sub.s32 $r1, $r1, 1;"
    "setp.ne.s32 $p1, $r1, 0; @$p1 bra $L1; $1c.u32 $r, $r, 0;",
    "mov.b32 $r1, $[1..4]; $L1: mov.b32 $r2, $rA; mov.b32 $rA, $rB; mov.b32 $rB, $rC; mov.b32 $rC, $r2; $(flat)"
    "sub.s32 $r1, $r1, 1; setp.gt.s32 $p1, $r1, 0; @$p1 bra $L1;",
};

// Loops that may be unrolled or deleted, with 0 to 16 passes.
#define MIX "mad.lo.s32 $rA, $rA, $r4, $r3; shf.l.wrap.b32 $rA, $rA, $rA, $[1..31]; xor.b32 $rA, $rA, $r5;"
#define LONG_MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX MIX
constexpr std::string_view kCountedLoops[] = {
    "mov.b32 $r1, 0; mov.b32 $r2, $R; $L1: setp.ge.<s|u>32 $p1, $r1, $[0..16]; @$p1 bra $L2;"
    "<mul.hi.s32 $r2, $r2, $R|mul.hi.u32 $r2, $r2, $R|shf.l.wrap.b32 $r2, $r2, $r, $r1|neg.s32 $r2, $r2|"
    "abs.s32 $r2, $r2>;"
    "<add.s32 $r2, $r2, $r1|xor.b32 $r2, $r2, $R|mov.b32 $r2, $r2>; add.s32 $r1, $r1, <1|1|2|3>; bra $L1;"
    "$L2: add.s32 $r, $r2, $r1;",
    "and.b32 $r1, <$u|$r>, 15; mov.b32 $r2, $1<0|-3|0x7ffffff0>; add.s32 $r3, $r1, $1; $L1: and.b32 $r4, $r2, 63;"
    "mad.wide.u32 $d1, $r4, 4, %in; ld.global<|.nc>.u32 $r5, [$d1]; mad.lo.s32 $rA, $rA, 3, $r5; add.s32 $r2, $r2, 1;"
    "setp.lt.s32 $p1, $r2, $r3; @$p1 bra $L1;",
    // Counters that pass zero or the sign bit, and are used at 64 bits.
    "and.b32 $r1, <$u|$r|$[0..15]>, 15; mov.b32 $r2, <5|0x80000004|0x7ffffffa|-6|$U>; "
    "mad.lo.s32 $r3, $r1, $1<1|-1|4|-3>, $r2;"
    "$L1: setp.eq.s32 $p1, $r2, $r3; @$p1 bra $L2; mad.wide.<s|u>32 $dA, $r2, $[1..12], $dA; and.b32 $r4, $r2, 63;"
    "mad.wide.u32 $d1, $r4, 4, %in; ld.global.u32 $r5, [$d1]; xor.b32 $rA, $rA, $r5; add.s32 $r2, $r2, $1; bra $L1; "
    "$L2:",
    "and.b32 $r1, <$u|$r>, 63; mov.b32 $r2, <0|%lane>; $L1: mad.wide.<s|u>32 $d1, $r2, 4, %in; "
    "ld.global.nc.u32 $r3, [$d1];"
    "mad.lo.s32 $rA, $rA, 5, $r3; add.s32 $r2, $r2, <4|7|32>; setp.<lt|le>.<s|u>32 $p1, $r2, $r1; @$p1 bra $L1;"
    "add.s32 $r, $r2, $r3;",
    // Long enough for their loads to start a pass early. The last pass loads the input's last words.
    "and.b32 $r1, <$u|$r>, 7; mad.lo.s32 $r2, $r1, -16, 4096 - 16; $L1: mad.wide.u32 $d1, $r2, 1, %in;"
    "setp.ne.u32 $p2, $r1, <3|9>; mov.b32 $r3, $R; <@$p2|> ld.global<|.nc>.u32 $r3, [$d1]; "
    "ld.global.v2.u32 {$r4, $r5}, [$d1+8]; xor.b32 $r4, $r4, $r2;" LONG_MIX
    "add.s32 $r2, $r2, 16; sub.s32 $r1, $r1, 1; setp.<ge|lt>.s32 $p1, $r1, 0; setp.ge.s32 $p3, $r1, 0; @$p3 bra $L1;"
    "selp.b32 $r, $r3, $r5, $p1;",
    "mov.b64 $d2, <0|-8|-40>; mov.b32 $r3, $R; $L1: add.s64 $d1, %in, $d2; ld.global.v2.u32 {$r4, $r5}, [$d1+40];"
    LONG_MIX "add.s64 $d2, $d2, 8; setp.<lt.s|ne.s|le.s>64 $p1, $d2, $[8..48/8]; @$p1 bra $L1; add.s64 $d, $d, $d2;",
};

// All lanes make the same number of passes, and each keeps the pass that it liked best.
constexpr std::string_view kUniformLoops[] = {
    "and.b32 $r1, $u, 3; mov.b32 $r2, 0; $L1: $(same) add.s32 $r2, $r2, 1; setp.le.s32 $p1, $r2, $r1; @$p1 bra $L1;",
    "and.b32 $r1, $u, 3; mov.b32 $r2, 0; mov.b32 $r3, -1; mov.b32 $r4, $R; $L1: and.b32 $r5, $rA, 3;"
    "$L2: mad.lo.s32 $rA, $rA, 69069, %lane; sub.s32 $r5, $r5, 1; setp.gt.s32 $p2, $r5, 0; @$p2 bra $L2; $(flat)"
    "setp.le.s32 $p3, $rA, $r4; @$p3 bra $L3; mov.b32 $r4, $rA; mov.b32 $r3, $r2;"
    "$L3: add.s32 $r2, $r2, 1; setp.le.s32 $p1, $r2, $r1; @$p1 bra $L1; mad.lo.s32 %sum, %sum, 33, $r3;",
};

constexpr std::string_view kMaskedLoops[] = {
    "and.b32 $r2, $r, 3; mov.b32 $r1, $m; $L1: setp.gt.s32 $p1, $r2, 0; vote.sync.ballot.b32 $r1, $p1, $r1;"
    "@!$p1 bra $L2; $(r1) sub.s32 $r2, $r2, 1; bra $L1; $L2:",
};

// Loops with two ways in.
constexpr std::string_view kIrreducible[] = {
    "mov.b32 $r1, 0; $(test) @$p1 bra $L8; $L1: $(open) $L8: $(wild) add.s32 $r1, $r1, 1; add.s32 $r, $r, $r1;"
    "setp.lt.s32 $p2, $r1, $[1..4]; @$p2 bra $L1; $L9:",
    "mov.b32 $r1, $[1..4]; $(test) @$p1 bra $L2; $L1: $(wild) sub.s32 $r1, $r1, 1; setp.lt.s32 $p2, $r1, 0;"
    "@$p2 bra $L3; @$P bra $L1; $L2: $(wild) sub.s32 $r1, $r1, 1; setp.lt.s32 $p3, $r1, 0; @$p3 bra $L3; @$P bra $L2;"
    "bra $L1; $L3:",
};

// A check that never fails, though no compiler can tell.
constexpr std::string_view kTraps[] = {
    "setp.eq.u32 $p1, %lane, %never; @$p1 bra $L1; $(cold) $L1: <trap|call stop$n>;",
    "or.b32 $r1, $r, 1; setp.eq.u32 $p1, $r1, %never; @$p1 trap;",
};

constexpr std::string_view kCalls[] = {
    "$(arguments) call (result), $(callee), (a, b, input, own); $(results)",
    "$(test) @$p1 bra $L1; $(arguments) call (result), $(callee), (a, b, input, own); $(results) $L1:",
};

constexpr std::string_view kPointerCalls[] = {
    "mov.u64 $d1, $(callee); mov.u64 $d2, $(callee); selp.b64 $d3, $d1, $d2, $p; $(arguments)"
    "$L1: .callprototype (.param .align 8 .b8 _[16]) _ (.param .b32 _, .param .b64 _, .param .b64 _, .param .b64 _);"
    "call (result), $d3, (a, b, input, own), $L1; $(results)",
};

// Two groups in flight, with the next A made meanwhile. The numbers are 2, 3, 4 and 6 with either sign, so sums are exact.
constexpr std::string_view kMatrices[] = {
    "mov.f32 $f1, 0.0; mov.f32 $f2, 0.0; mov.f32 $f3, 0.0; mov.f32 $f4, 0.0;"
    "mov.f32 $f5, 1.0; mov.f32 $f6, 0.0; mov.f32 $f7, 0.0; mov.f32 $f8, 0.0; and.b32 $r9, $u, 3;"
    "$L1: lop3.b32 $r1, $r, $1<0x86008600, 0x40004000, 0xea>; lop3.b32 $r2, $r, $1; lop3.b32 $r3, $r, $1;"
    "lop3.b32 $r4, $r, $1; wgmma.fence.sync.aligned;"
    "$2<wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16> {$f1, $f2, $f3, $f4}, {$r1, $r2, $r3, $r4}, %tile, 1, 1, "
    "1, 0;"
    "wgmma.commit_group.sync.aligned; $(flat) wgmma.wait_group.sync.aligned 1;"
    "lop3.b32 $r5, $r, $1; lop3.b32 $r6, $r, $1; lop3.b32 $r7, $r, $1; lop3.b32 $r8, $r, $1; wgmma.fence.sync.aligned;"
    "$2 {$f5, $f6, $f7, $f8}, {$r5, $r6, $r7, $r8}, %tile, 1, <1|-1>, 1, 0; wgmma.commit_group.sync.aligned; $(flat)"
    "wgmma.wait_group.sync.aligned 1; sub.s32 $r9, $r9, 1; setp.ge.s32 $p1, $r9, 0; @$p1 bra $L1;"
    "wgmma.wait_group.sync.aligned 0; fma.rn.f32 $f9, $f1, 3.0, $f6; fma.rn.f32 $f9, $f2, 5.0, $f9;"
    "fma.rn.f32 $f9, $f3, 7.0, $f9; fma.rn.f32 $f9, $f4, 11.0, $f9; fma.rn.f32 $f9, $f5, 13.0, $f9;"
    "fma.rn.f32 $f9, $f7, 17.0, $f9; fma.rn.f32 $f9, $f8, 19.0, $f9; cvt.rzi.s32.f32 $r10, $f9;"
    "mad.lo.s32 %sum, %sum, 33, $r10;",
};
// clang-format on

using enum Together;

constexpr Family kFamilies[] = {
    {"words", 60, Unknown, false, 0, kWords},
    {"double-words", 25, Unknown, false, 0, kDoubleWords},
    {"halves", 20, Unknown, false, 0, kHalves},
    {"divisions", 3, Unknown, false, 0, kDivisions},
    {"extremes", 8, Unknown, false, 0, kExtremes},
    {"fields", 2, Unknown, false, 0, kFields},
    {"bytes", 8, Unknown, false, 0, kBytes},
    {"carries", 8, Unknown, false, 0, kCarries},
    {"floats", 25, Unknown, false, 0, kFloats},
    {"roots", 2, Unknown, false, 0, kRoots},
    {"loads", 10, Unknown, false, 0, kLoads},
    {"checked", 5, Unknown, false, 2, kChecked},
    {"neighbours", 5, Unknown, true, 2, kNeighbours},
    {"generic", 6, Unknown, false, 0, kGeneric},
    {"global", 10, Unknown, true, 0, kGlobal},
    {"shared", 10, Unknown, true, 0, kShared},
    {"local", 10, Unknown, true, 0, kLocal},
    {"votes", 10, Mask, false, 0, kVotes},
    {"shuffles", 8, Warp, false, 0, kShuffles},
    {"exchanges", 6, Block, true, 0, kExchanges},
    {"uniform", 12, Block, true, 0, kUniform},
    {"uniform-branches", 8, Block, true, 1, kUniformBranches},
    {"branches", 20, Unknown, false, 1, kBranches},
    {"masked-branches", 10, Mask, false, 1, kMaskedBranches},
    {"jumps", 12, Unknown, false, 1, kJumps},
    {"switches", 3, Unknown, false, 1, kSwitches},
    {"loops", 10, Unknown, false, 4, kLoops},
    {"counted-loops", 4, Unknown, false, 8, kCountedLoops},
    {"uniform-loops", 6, Block, true, 4, kUniformLoops},
    {"masked-loops", 4, Mask, false, 3, kMaskedLoops},
    {"irreducible", 4, Unknown, false, 4, kIrreducible},
    {"traps", 2, Unknown, true, 1, kTraps},
    {"calls", 5, Unknown, false, 8, kCalls},
    {"pointer-calls", 2, Unknown, false, 8, kPointerCalls},
    {"matrices", 4, Block, true, 4, kMatrices},
    // These two shape a whole program, so the generator writes them itself.
    {"recursion", 0, Unknown, false, 0, {}},
    {"exits", 0, Unknown, false, 0, {}},
};

}  // namespace

std::span<const Family> families() { return kFamilies; }
std::span<const std::string_view> tests() { return kTests; }

}  // namespace warpsmith::stress
