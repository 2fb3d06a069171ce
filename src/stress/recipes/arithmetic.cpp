// Recipes that only compute.
#include "stress/recipes.h"

namespace warpsmith::stress {
namespace {

// clang-format off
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
    "$? <add.sat.s32|sub.sat.s32|mul24.lo.s32|mul24.hi.u32> $r, $r, $R;",
    "$? sad.<s|u>32 $r, $r, $r, $R;",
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

// Those that Pascal lacks.
constexpr std::string_view kNewerWords[] = {
    "$? max.relu.s32 $r, $r, $R;",
    "$? dp4a.<u32|s32>.s32 $r, $r, $r, $R;",
    "$? <szext.wrap.s32|szext.clamp.u32|bmsk.clamp.b32> $r, $r, $[0..33];",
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

// Branches that divide by the same argument, or by a value that only looks like one.
constexpr std::string_view kDivisors[] = {
    "<add.s32 $r1, %never, $[1..99]|or.b32 $r1, $r, 1>; $(count 3..5) $(each $(fork) @$p1 bra $L1#;"
    "<div|rem>.u32 $r, $r, <$r1|$r1|$r1|%never>; ld.volatile.global.u32 $r2, [%in]; $L1#:)",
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
    "<shl.b|shr.u|shr.s>32 $r1, $r, $[0..31]; and.b32 $r2, $r1, $K; <shl.b|shr.u|shr.s>32 $r3, $r2, $[0..31];"
    "setp.<eq|ne>.s32 $p, $r3, 0;",
    "xor.b32 $r1, $rA, <0x80|0x100|0x8000|0x80000000|$r>; bfe.<u|s>32 $r2, $rA, $1<0|8|24>, $2<7|8>;"
    "bfe.<u|s>32 $r3, $r1, $1, <$2|$2|8>; setp.<eq|ne>.s32 $p1, $r2, $r3; selp.b32 $r4, <1, 0|0, $R>, $p1;"
    "add.s32 $r5, $r, $K; <add|sub>.s32 $r, $r5, $r4;",
    "<bfe.s32 $r, $r|bfe.u32 $r, $r|bfi.b32 $r, $R, $r>, $[0..40], $[24..40];",
    "<bfe.s64 $d, $d|bfe.u64 $d, $d|bfi.b64 $d, $D, $d>, $[30..70], $[30..70];",
    "and.b32 $r1, $r, 63; and.b32 $r2, $r, 63; "
    "<bfe.s32 $r, $r|bfe.u32 $r, $r|bfi.b32 $r, $R, $r|bfe.s64 $d, $d>, $r1, $r2;",
};

constexpr std::string_view kBytes[] = {
    "shr.<u|s>32 $r1, $r, <8|16|8|16|12|24>; <and.b32 $r, $r1, <255|255|511>|cvt.s32.s8 $r, $r1|cvt.s32.s16 $r, $r1>;",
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
    // Checks in a row share a branch, whether or not one needs another's result.
    "$(count 2..6) $(each div.rn.f32 $f, $F, $f; <|add.rn.f32 $f, $f, $F;|sqrt.rn.f32 $f, $f;|$(alone)>)",
    "div.rn.f64 $gA, $G, $g; sub.rn.f64 $gB, $gA, $G; <rcp|sqrt>.rn.f64 $g, $gB; setp.lt.f64 $p, $gA, $gB;"
    "$? ld.global.u32 $r, [%mine]; <|st.global.u32 [%mine], $r;> div.rn.f64 $g, $gA, <$g|0.0>;",
    // The quotient is 0, but the fast path's is a NaN, which would be a bad address.
    "and.b32 $r1, $r, 0x3fffffff; xor.b32 $r2, %never, 0x7f800040; div.rn.f32 $r3, $r1, $r2; mov.u32 $r4, table$n;"
    "add.s32 $r5, $r4, $r3; ld.const.u32 $r6, [$r5]; cvt.rn.f32.u32 $f1, $r6; div.rn.f32 $f, $f1, $f;",
};

constexpr std::string_view kUniform[] = {
    "<add.s|sub.s|xor.b|mul.lo.s|and.b|max.s|mul.hi.u>32 $u, $u, $U;",
    "<shl.b|shr.u|shr.s>32 $u, $u, $[0..9];",
    "setp.<lt|ne>.s32 $p1, $u, $U; selp.b32 $u, $U, $U, $p1;",
    "and.b32 $r1, $u, 1020; cvt.u64.u32 $d1, $r1; add.s64 $d2, %in, $d1; ld.global.u32 $u, [$d2];",
    // A slow path that the whole warp calls together, unless the dividend or the guard varies.
    "mov.b64 $d1, {$u, $u}; or.b32 $r1, $u, 2; and.b32 $r2, $r1, -2; mov.b64 $d2, {$r2, <0|$u>};"
    "<div|rem>.<s|u>64 $d3, $d1, $d2; mov.b64 {$u, $u}, $d3; $? div.u64 $d, <$d|$d1>, $d2;",
};

// Values that live only round the nested statements, and may fill the registers that are allowed there.
constexpr std::string_view kPressure[] = {
    "$(crowd) $(each ld.volatile.global.u32 $r1#, [%start+#*4];) $(same) $(each mad.lo.s32 %sum, %sum, 33, $r1#;)",
    "$(count 4..40) $(each mad.lo.s32 $r1#, $r, $K, %sum;) $(same) $(each mad.lo.s32 %sum, %sum, 33, $r1#;)",
};
// clang-format on

using enum Together;

constexpr Family kFamilies[] = {
    {.name = "words", .weight = 60, .recipes = kWords},
    {.name = "newer-words", .weight = 4, .recipes = kNewerWords},
    {.name = "double-words", .weight = 25, .recipes = kDoubleWords},
    {.name = "halves", .weight = 20, .recipes = kHalves},
    {.name = "divisions", .weight = 3, .recipes = kDivisions},
    {.name = "divisors", .weight = 2, .iterations = 1, .recipes = kDivisors},
    {.name = "extremes", .weight = 8, .recipes = kExtremes},
    {.name = "fields", .weight = 4, .recipes = kFields},
    {.name = "bytes", .weight = 8, .recipes = kBytes},
    {.name = "carries", .weight = 8, .recipes = kCarries},
    {.name = "floats", .weight = 25, .recipes = kFloats},
    {.name = "roots", .weight = 4, .recipes = kRoots},
    {.name = "uniform", .weight = 12, .needs = Block, .recipes = kUniform},
    {.name = "pressure", .weight = 3, .share = 40, .kernel_only = true, .iterations = 3, .recipes = kPressure},
};

}  // namespace

std::span<const Family> arithmetic_families() { return kFamilies; }

}  // namespace warpsmith::stress
