"""The pieces that random CUDA C++ is made of, with blanks for `writer.py` to fill.

`$w`, `$l`, `$f`, `$d` and `$h` are variables: unsigned, unsigned long long, float, double and __half2. In capitals they
are expressions of that type, and `$C` is a condition. `$U` is the same in a whole block. `$i` is a name that is new in
each use of a piece, `$1` a small number, and `[[a|b]]` one of a and b. `$SAME` is nested statements that all the
threads here run, `$SOME` those that only some do, and `$LOOP` those that may also break or continue. `$CALLEE` is
a function.
"""

from dataclasses import dataclass

PRELUDE = """#include <cassert>
#include <cstdio>
#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda::wmma;
typedef fragment<accumulator, 16, 16, 16, int> Tile;
static __device__ int* scratch() { __shared__ __align__(32) int words[16 * 28]; return words; }
typedef unsigned long long u64;
struct Memory { const unsigned* in; unsigned* own; unsigned* totals; unsigned* slots; unsigned never; };
struct Record { unsigned w; u64 l; float f; unsigned char bytes[3]; short half; };
struct Shape { __device__ virtual unsigned apply(unsigned x) const { return x + 1; } };
struct Scale : Shape {
  unsigned by;
  __device__ Scale(unsigned factor) : by(factor) {}
  __device__ unsigned apply(unsigned x) const override { return x * by; }
};
static __device__ __noinline__ unsigned dispatch(const Shape& shape, unsigned x) { return shape.apply(x); }
struct Wide { unsigned words[19]; double real; };
static __device__ __noinline__ Wide twist(signed char c, Wide wide, unsigned short s, bool b) {
  wide.words[s % 19] += c;
  wide.real = b ? wide.real + wide.words[18] : s;
  return wide;
}
[[noreturn]] static __device__ __noinline__ void give_up() { __trap(); __builtin_unreachable(); }
static __device__ unsigned bits(float x) { return x == x ? __float_as_uint(x) : 1; }
static __device__ u64 bits(double x) { return x == x ? __double_as_longlong(x) : 1; }
__constant__ unsigned table[8] = {3, 1, 0x80000000, 77, 0xffff, 5, 0xfffffffe, 1 << 20};
"""

EXPRESSIONS = {
    "W": [
        "($W [[+|-|*|&|^]] $W)",
        "($W [[+|-|*|&|^]] $W)",
        "($W [[<<|>>]] ($W & 31))",
        "unsigned(int($W) >> $1)",
        "($W [[/|%]] [[3u|7u|16u|1000u|(($W & 255) + 1)]])",
        "($C ? $W : $W)",
        "unsigned([[min|max]](int($W), int($W)))",
        "[[min|max|__umulhi|__vadd4|__vmaxs2|__vabsdiffu4]]($W, $W)",
        "unsigned([[__popc|__clz|__brev|__ffs|short|(signed char)|(unsigned char)]]($W))",
        "[[__byte_perm|__funnelshift_l|__funnelshift_rc|__dp4a]]($W, $W, $W)",
        "unsigned($L >> [[0|7|32|45]])",
        "[[m.in[$W & 1023] |__ldg(m.in + ($W & 1023))|table[$W & 7] |m.own[$W & 7] ]]",
        "[[bits($F)|unsigned(__float2int_rn($F))|unsigned(bits($D) >> 29)]]",
    ],
    "L": [
        "($L [[+|-|*|^]] $L)",
        "($L [[<<|>>]] ($W & 63))",
        "(u64([[int|unsigned]]($W)) * $W)",
        "($L [[/|%]] [[10ull|(($L >> 9) + 1)]])",
        "u64((unsigned __int128)$L * $L + $L >> [[40|64]])",
    ],
    "F": [
        "($F [[+|-|*|/]] $F)",
        "($F * $F + $F)",
        "[[fminf|fmaxf]]($F, $F)",
        "[[fabsf|-|sqrtf|floorf|rintf|__saturatef|expf|logf|tanhf|__expf]]($f)",
        "float([[short($W)|$D|__low2float($h)]])",
    ],
    "D": ["($D [[+|-|*|*|/]] $D)", "[[fabs|sqrt|trunc]]($d)", "double([[int($W)|$F|$L]])"],
    "H": ["[[__hadd2|__hmul2|__hmax2]]($H, $H)", "__hfma2($H, $H, $H)", "__floats2half2_rn($f, float($W & 15))"],
    "C": [
        "($W [[<|>=]] $W)",
        "(int($W) [[<|>]] int($W))",
        "($W & [[1|2|6]])",
        "($C && $C)",
        "($C or $C)",
        "([[$L < $L|$f < $F|threadIdx.x % 32 < $1]])",
    ],
}


@dataclass(frozen=True)
class Family:
    weight: int
    pieces: list[str]
    needs_block: bool = False  # all its threads come here
    iterations: int = 1  # how often it may run nested statements or a callee
    calls: bool = False


FAMILIES = {
    "words": Family(30, ["$w [[=|+=|^=]] $W;", "if ($C) $w = $W;"]),
    "longs": Family(10, ["$l [[=|+=]] $L;"]),
    "floats": Family(10, ["$f [[=|+=]] $F;", "$f = $F;", "$d = $D;", "$h = $H;", "$f = sinf($f);"]),
    "memory": Family(
        10,
        [
            "m.own[$W & 7] [[=|+=]] $W;",
            "((unsigned char*)m.own)[$W & 31] = $W;",
            "{ uint4 $i = ((const uint4*)m.in)[$W & 255]; $w += $i.x - $i.w; *(uint2*)m.own = {$i.y, $i.z}; }",
            "atomicAdd(m.totals, $W);",
            "atomicMax((u64*)m.totals + 1, $L);",
            "{ unsigned* $i = $C ? m.own : $C ? m.slots + threadIdx.x : &$w; *$i += $W; $w ^= *$i; }",
            "{ unsigned $i[6] = {$W, $w, $w}; $i[$W % 6] += $W; $w = $i[$W % 6]; }",
        ],
    ),
    "branches": Family(
        12,
        [
            "if ($C) { $SOME }",
            "if ($C) { $SOME } else { $SOME }",
            "if ($U & $1) { $SAME } else { $SAME }",
            "switch ($W & 7) { case 0: { $SOME } case 1: case 5: { $SOME } break; case 2: $w = $W; break; "
            "case 3: $w += 9; case 4: $l = $L; break; default: { $SOME } }",
        ],
    ),
    "loops": Family(
        8,
        [
            "for (unsigned $i = $W & 3; $i < 4; ++$i) { $w += $i; $LOOP }",
            "for (int $i = 0; $i < ($U & 3); ++$i) { $SAME }",
            "for (int $i = 0; $i < 3; ++$i) { $w += m.in[threadIdx.x % 512 + 32 * $i]; $SAME }",
            "for (unsigned $i = threadIdx.x % 32; $i < ($U & 255); $i += 32) $w = $w * 3 + m.in[$i];",
        ],
        iterations=4,
    ),
    "gotos": Family(
        4,
        [
            "{ int $i = 3; if ([[$C|$U & 1]]) goto $i_b; $i_a: m.own[0] += $1; [[|{ $SOME }]] if ($i <= 1) goto $i_c; "
            "$i_b: --$i; [[|{ $SOME }]] goto $i_a; $i_c:; }",
            "{ int $i = 2; switch ($W & 3) { case 0: do { { $SOME } case 1: m.own[1] ^= $W; case 2: { $SOME } } "
            "while (--$i); } }",
        ],
        iterations=4,
    ),
    "collectives": Family(
        8,
        [
            "$w += __shfl_[[xor|down|up]]_sync(~0u, $W, $1);",
            "$l ^= __shfl_sync(~0u, $L, $W & 31);",
            "$w ^= [[__ballot_sync(~0u, $C)|__reduce_add_sync(~0u, $W)|__match_any_sync(~0u, $W & 3)]];",
            "{ bool $i_p = $C; unsigned $i = __ballot_sync(~0u, $i_p); "
            "if ($i_p) { $SOME $w += __shfl_sync($i, $W, __ffs($i) - 1); } }",
            "{ m.slots[threadIdx.x] = $W; __syncthreads(); "
            "unsigned $i = m.slots[(threadIdx.x + 31 + $1) % blockDim.x]; __syncthreads(); $w += $i; }",
            "$w += __syncthreads_count($C);",
        ],
        needs_block=True,
    ),
    "matrices": Family(
        2,
        [
            "if (threadIdx.x < 32) { Tile $i; unsigned $i_s = 16 + ($U & 3) * 4; for (int& x : $i.x) x = $w += 77; "
            "store_matrix_sync(scratch(), $i, $i_s, mem_[[row|col]]_major); __syncwarp(); "
            "load_matrix_sync($i, scratch(), $i_s, mem_[[row|col]]_major); __syncwarp(); "
            "for (int x : $i.x) $w = $w * 3 + x; }",
        ],
        needs_block=True,
    ),
    "locks": Family(
        1,
        [
            "if (threadIdx.x < 3) { unsigned $i = $W; while (atomicCAS((unsigned short*)(m.totals + 4), 0, 1)) {} "
            "__threadfence(); *(volatile unsigned*)(m.totals + 5) += $i; __threadfence(); "
            "*(volatile unsigned short*)(m.totals + 4) = 0; }",
        ],
        iterations=4,
    ),
    "checks": Family(
        2,
        [
            "assert($W * 2 + 1 != m.never);",
            "if ($W * 2 + 1 == m.never) [[__trap()|give_up()]];",
            'if ($W * 2 + 1 == m.never) printf("%u %f\\n", $w, $d);',
        ],
    ),
    "objects": Family(
        2,
        [
            "{ Shape $i_a; Scale $i_b($W); $w = dispatch($C ? $i_a : $i_b, $W); }",
            "{ Wide $i = twist($W, {{$W, $w, $w}, $d}, $W, $C); $w += $i.words[$W % 19]; $d = $i.real; }",
            "{ auto $i = [&](unsigned x) { $w += x; return x ^ $W; }; $w = $i($W); $w = $i($W); }",
        ],
    ),
    "calls": Family(
        6,
        [
            "{ Record $i = $CALLEE(m, $U, $W & 3, {$W, $L, $F, {1, 2, 3}, 4}); $w += $i.w + $i.bytes[1]; $l ^= $i.l; "
            "$f = $i.f; }",
            "{ auto $i = $U & 2 ? $CALLEE : $CALLEE; $w += $i(m, $U, $W & 3, {$W, $l, $f}).w; }",
        ],
        iterations=4,
        calls=True,
    ),
}

# Offsets that pass 2^31 and 2^32 bytes. Each word is stored through one kind of address and loaded through another.
# ptxas cuts the size of so large a variable to 32 bits, so these check themselves.
VAST_PRELUDE = "static __device__ __align__(32) int vast[5ull << 28];\n"
VAST = Family(
    6,
    [
        "{ unsigned $i = (1u << [[29|30]]) - 512 + ($U & 1) * 1024 + threadIdx.x; int $i_x = vast[$i] = $W | 1; "
        "assert($i_x == *(volatile int*)((char*)vast + 4ull * ($i + m.never - 64))); __syncthreads(); }",
        "{ int $i = threadIdx.x - m.never * (1 << 24); int $i_x = (vast + (1 << 30))[$i] = $W | 1; "
        "assert($i_x == ((volatile int*)vast)[threadIdx.x]); }",
        "if (threadIdx.x < 32) { fragment<accumulator, 8, 32, 16, int> $i; "
        "unsigned $i_s = (176 << 20) + m.never; int $i_x = $U | 1; fill_fragment($i, $i_x); "
        "store_matrix_sync(vast + 4096, $i, $i_s, mem_row_major); __syncwarp(); "
        "assert($i_x == vast[4096 + u64(threadIdx.x / 4) * $i_s + threadIdx.x]); __syncwarp(); }",
    ],
    needs_block=True,
)
