"""Writes one program: a kernel and its device functions. It has no races, so two right compilers give the same bits."""

import random
import re
from dataclasses import dataclass, replace

from statements import EXPRESSIONS, FAMILIES, VAST

CHOICE = re.compile(r"\[\[((?:(?!\[\[).)*?)\]\]")
BLANK = re.compile(r"\$(SAME|SOME|LOOP|CALLEE|[a-zA-Z1])")
MOST_REPEATS = 16
THREAD_WORDS = 12  # of the output: 8 of scratch, then 4 of results
TOTAL_WORDS = 8  # before those, for atomics


@dataclass(frozen=True)
class Context:
    has_block: bool  # all the block's threads come here
    repeats: int = 1
    depth: int = 0
    in_loop: bool = False


@dataclass(frozen=True)
class Program:
    kernel: str
    text: str
    deep_function: str | None  # let this recurse as deep as ptxas's code allows


class Writer:
    def __init__(self, seed: int, vast: bool) -> None:
        self.seed = seed
        self.random = random.Random(seed)
        self.families = [family for name, family in FAMILIES.items() if name == "words" or self.random.random() < 0.5]
        self.families += [VAST] * vast
        self.callees: list[tuple[str, bool]] = []  # each with whether it needs the whole block
        self.names = 0
        self.words = 0

    def program(self) -> Program:
        kernel, shape = f"k{self.seed}", self.random.random()
        if shape < 0.1:
            name = f"deep{self.seed}"
            return Program(kernel, self.deep_function(name) + self.kernel(f"w0 += {name}(in, s2);", 0), name)
        if shape < 0.2:
            self.families = [FAMILIES["words"], FAMILIES["collectives"]]
            return Program(kernel, self.kernel(self.row(), 3), None)
        functions = self.random.randint(1, 3) if FAMILIES["calls"] in self.families else 0
        text = "".join(self.function(f"f{i}_{self.seed}") for i in range(functions))
        return Program(kernel, text + self.kernel("", self.random.randint(4, 24)), None)

    def kernel(self, opening: str, count: int) -> str:
        self.words = self.random.randint(3, 40 if count > 3 and self.random.random() < 0.15 else 8)
        return f"""extern "C" __global__ void k{self.seed}(const unsigned* in, unsigned* out, unsigned calm,
    unsigned never, unsigned s2) {{
  __shared__ unsigned slots[1024];
  Memory m{{in, out + {TOTAL_WORDS} + threadIdx.x * {THREAD_WORDS}, out, slots, never}};
  Record r{{slots[threadIdx.x] = threadIdx.x, calm, 1.5f}};
  {self.variables()}
  {opening}
  {self.statements(count, Context(True))}
  *(uint4*)(m.own + 8) = {{{self.hash()}, unsigned(l0 + l1), unsigned(l0 - l1 >> 32), {self.float_hash()}}};
}}
"""

    def function(self, name: str) -> str:
        needs_block = bool(self.callees) and self.random.random() < 0.6
        self.words = self.random.randint(2, 4)
        context = Context(needs_block, repeats=4)
        body = self.statements(self.random.randint(1, 5), context)
        if not self.callees and self.random.random() < 0.4:
            body += f"if (depth) w0 += {name}(m, calm, depth - 1, {{w1, l0, f0}}).w;"
        early = self.fill("[[|if ($C) return r;]]", context)
        self.callees.append((name, needs_block))
        inlining = self.random.choice(["__noinline__", "__noinline__", ""])
        return f"""static __device__ {inlining} Record {name}(const Memory& m, unsigned calm, unsigned depth,
    Record r) {{
  {self.variables()}
  {body}
  {early}
  return {{{self.hash()} + {self.float_hash()}, l0 ^ l1, f0, {{1, (unsigned char)w0, 3}}, r.half}};
}}
"""

    def deep_function(self, name: str) -> str:
        inner = self.random.choice(["#", "#", "__shfl_sync(__activemask(), #, 0)", "__reduce_add_sync(~0u, #)"])
        live = [f"v{i}" for i in range(self.random.randint(0, 6))]
        loads = "".join(f"unsigned {v} = ((const volatile unsigned*)in)[n + {i}]; " for i, v in enumerate(live))
        result = " * 3 ^ ".join([inner.replace("#", f"{name}(in, n - 1)"), *live, "in[n]"])
        return f'extern "C" __device__ __noinline__ unsigned {name}(const unsigned* in, unsigned n) {{\n  ' + (
            f"if (n == 0) return 0; {loads}return {result};\n}}\n"
        )

    def row(self) -> str:
        """A row held in registers across a warp's reduction, as in a softmax."""
        each = f'_Pragma("unroll") for (int i = 0; i < {self.random.randint(20, 110)}; ++i)'
        return f"""float v[110], top = 0, sum = 0;
  {each} top = fmaxf(top, v[i] = threadIdx.x % 32 + 32 * i < never * 64 ? ((const short*)in)[w0 % 32 + 16 * i] : 0);
  for (int d = 16; d; d /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, d));
  {each} sum += v[i] = __expf((v[i] - top) * 1e-4f);
  for (int d = 16; d; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
  {each} w1 = w1 * 3 + bits(v[i] {self.random.choice("*/")} sum);"""

    def variables(self) -> str:
        words = ", ".join(f"w{i} = m.in[r.w + {self.random.randrange(999)} & 1023]" for i in range(self.words))
        return (
            f"unsigned {words}; u64 l0 = r.l, l1 = u64(w0) << 30; float f0 = r.f, f1 = short(w1); "
            "double d0 = int(w0), d1 = f1; __half2 h0 = __floats2half2_rn(w0 & 7, 0.5f), h1 = h0;"
        )

    def hash(self) -> str:
        return " + ".join(f"w{i} * {2 * i + 3}" for i in range(self.words))

    def float_hash(self) -> str:
        return "bits(f0) + 3 * bits(f1) + unsigned(bits(d0 - d1) >> 20) + bits(__low2float(h0) + __high2float(h1))"

    def statements(self, count: int, context: Context) -> str:
        allowed = [
            family
            for family in self.families
            if (context.has_block or not family.needs_block)
            and (self.callees or not family.calls)
            and context.repeats * family.iterations <= MOST_REPEATS
            and (context.depth < 3 or family is FAMILIES["words"])
        ]
        lines = []
        for family in self.random.choices(allowed, [family.weight for family in allowed], k=count):
            self.names += 1
            piece = self.random.choice(family.pieces).replace("$i", f"n{self.names}")
            if context.in_loop and self.random.random() < 0.3:
                piece += " if ($C) [[break|continue]];"
            lines.append(self.fill(piece, replace(context, repeats=context.repeats * family.iterations)))
        return "\n  ".join(lines)

    def fill(self, piece: str, context: Context, height: int = 2) -> str:
        while CHOICE.search(piece):
            piece = CHOICE.sub(lambda choice: self.random.choice(choice[1].split("|")), piece)
        return BLANK.sub(lambda blank: self.blank(blank[1], context, height), piece)

    def blank(self, kind: str, context: Context, height: int) -> str:
        if kind in ("SAME", "SOME", "LOOP"):
            inner = Context(context.has_block and kind == "SAME", context.repeats, context.depth + 1, kind == "LOOP")
            return self.statements(self.random.randint(1, 3), inner)
        if kind == "CALLEE":
            return self.random.choice([name for name, needs in self.callees if context.has_block or not needs])
        if kind == "1":
            return str(self.random.randint(1, 16))
        if kind == "U":
            return f"(calm >> {self.random.randrange(24)})"
        if kind.islower():
            return f"{kind}{self.random.randrange(self.words if kind == 'w' else 2)}"
        if height > 0 and (kind == "C" or self.random.random() < 0.7):
            return self.fill(self.random.choice(EXPRESSIONS[kind]), context, height - 1)
        if kind == "C":
            return self.fill("($w & $1)", context)
        if kind == "W" and self.random.random() < 0.25:
            return f"{self.random.getrandbits(self.random.choice([3, 8, 16, 32]))}u"
        return self.blank(kind.lower(), context, 0)
