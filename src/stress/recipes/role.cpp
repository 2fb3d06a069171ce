// Recipes for warp specialisation. A block is cut into teams of whole warps, which run different code.
#include "stress/recipes.h"

namespace warpsmith::stress {
namespace {

// clang-format off
constexpr std::string_view kRoles[] = {
    "setp.<eq|ne>.u32 $p1, %team, <0|1>; @$p1 bra $L1; $(team) bra $L2; $L1: $(team) $L2:",
    "$(team-sync) xor.b32 $r1, %thread, $[1..31]; <|xor.b32 $r1, $r1, $T - 1;> mov.u32 $r2, slots$n;"
    "mad.lo.s32 $r3, $r1, 16, $r2; ld.shared.u32 $r, [$r3+$[0..12/4]]; $(team-sync)",
};

// One team fills a buffer in shared memory a few times, and the others empty it.
constexpr std::string_view kPipelines[] = {
    "bar.sync 0; $(mailbox) @$p1 bra $L2;"
    "$L1: bar.sync 3, $N; ld.shared.u32 $r, [$r3]; bar.arrive 4, $N; $(team) $(again) @$p2 bra $L1; bra $L3;"
    "$L2: $(team) st.shared.u32 [$r3], $r; bar.arrive 3, $N; bar.sync 4, $N; $(again) @$p2 bra $L2; $L3:",
    // Under a branch, the waterfall loops around the two are straightened.
    "setp.eq.u32 $p3, %thread, 0; mov.u32 $r9, gates$n; mad.lo.u32 $r9, %thread, 8, $r9;"
    "<@$p3 mbarrier.init.shared.b64 [gates$n], $T; @$p3 mbarrier.init.shared.b64 [gates$n+8], $N - $T;|"
    "setp.ne.u32 $p5, %lane, 0; @$p5 bra $L6; @!$p3 bra $L6; mbarrier.init.shared.b64 [$r9], $T;"
    "mbarrier.init.shared.b64 [$r9+8], $N - $T; $L6:> bar.sync 0; mov.b32 $r4, 0; $(mailbox) @$p1 bra $L2;"
    "$L1: mbarrier.<try|try|test>_wait.parity.shared.b64 $p4, [gates$n], $r4; @!$p4 bra $L1; ld.shared.u32 $r, [$r3];"
    "mbarrier.arrive.shared.b64 _, [gates$n+8]; $(team) xor.b32 $r4, $r4, 1; $(again) @$p2 bra $L1; bra $L3;"
    "$L2: $(team) st.shared.u32 [$r3], $r; mbarrier.arrive.shared.b64 _, [gates$n];"
    "$L4: mbarrier.try_wait.parity.shared.b64 $p4, [gates$n+8], $r4<|, 10000>; <@!$p4 bra $L4|@$p4 bra $L5; bra $L4>; $L5:"
    " xor.b32 $r4, $r4, 1;"
    "$(again) @$p2 bra $L2;"
    "$L3: bar.sync 0; @$p3 mbarrier.inval.shared.b64 [gates$n]; @$p3 mbarrier.inval.shared.b64 [gates$n+8];",
};

// The producer writes global memory, and reaches the barrier only in a callee. The consumer's loop is long enough for
// its load to start an iteration early.
constexpr std::string_view kRelays[] = {
    "and.b32 $r1, $u, 1; add.s32 $r1, $r1, <1|2>; sub.s32 $r2, $1<0|1>, %team;"
    "mad.wide.s32 $d1, $r2, $S * $T, %mine; setp.eq.u32 $p1, %team, $1; <@$p1 bra $L2|@!$p1 bra $L5; bra $L2>;"
    "$L5: bar.sync 2, $N; $L1: bar.sync 2, $N; ld.global.u32 $r3, [$d1+64]; or.b32 $r4, $r3, 1; add.s32 $r5, $r3, $K;"
    "$(long-mix) add.s64 $d1, $d1, 4; $(again) @$p2 bra $L1; bra $L3;"
    "$L2: $(call signal$n) $L4: st.global.u32 [$d1+64], $r; $(call signal$n) add.s64 $d1, $d1, 4; $(again)"
    "@$p2 bra $L4; $L3:",
};
// clang-format on

using enum Together;

constexpr Family kFamilies[] = {
    {.name = "roles", .weight = 10, .share = 40, .needs = Team, .iterations = 1, .recipes = kRoles},
    {.name = "pipelines", .weight = 6, .share = 25, .needs = Block, .iterations = 4, .recipes = kPipelines},
    {.name = "relays",
     .weight = 8,
     .share = 20,
     .needs = Block,
     .kernel_only = true,
     .iterations = 16,
     .recipes = kRelays},
    {.name = "budgets", .share = 25},
};

}  // namespace

std::span<const Family> role_families() { return kFamilies; }

}  // namespace warpsmith::stress
