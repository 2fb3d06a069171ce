"""docs/reference/ptx-support.md, made from the suite's cases."""

import re
from collections import defaultdict
from pathlib import Path

from .suite import Proof, all_cases

ROOT = Path(__file__).resolve().parents[2]

# What came after PTX ISA 9.0 has no ptxas 13.0 to be held against. tests/system/test_newer_ptx.py tests it.
NEWER = {"clmad", "mbarrier.check_layout", "multimem.cp.async.bulk", "multimem.cp.reduce.async.bulk", "tensormap.query"}

INTRODUCTION = """\
# PTX support

Each instruction of PTX ISA 9.0 that `sm_90a` allows, with the number of its spellings that the
[conformance suite](../internals/conformance.md) tests, and where their results are compared with those of ptxas's code.
`python3 -m tests.conformance page` writes this page. The GPU was an H200, or for some an H100.
[ptx-input.md](ptx-input.md#ptx-91-to-95) has what later versions add.

| Instruction | Spellings | Compared on |
|---|--:|---|
"""

LATER_TARGETS = """
These instructions need a later GPU, and are refused as ptxas refuses them: `clusterlaunchcontrol.query_cancel`,
`clusterlaunchcontrol.try_cancel`, `st.bulk` and the `tcgen05` family.

## Directives

Every directive and special register compiles, but for `.attribute(.unified)`, which is refused. These rare ones are
tested in `tests/system/test_directives.py` and `test_linking.py`.

| Declaration | Compared on |
|---|---|
| A last parameter without a size | emulator and GPU |
| Stack arguments that are aligned beyond 16 bytes, or passed beside an `alloca` | emulator and GPU |
| Bytes of an address in an initialiser, `.common`, an `.extern` variable that nothing defines | emulator and GPU |
| `.blocksareclusters`; the `.ftz` and `.rn` that `sm_1x` and old versions imply | emulator and GPU |
| `texmode_independent`, with handles in registers | GPU |
| A named `.samplerref`, and a `.texref`, `.samplerref` or `.surfref` as a parameter | nvdisasm only |

[CUDA's driver does not load](../internals/memory-and-synchronisation.md#what-cudas-driver-does-not-load) the last
of these, nor the forms of `txq` and `suq` that are compared on nvdisasm only.
"""


def instructions() -> list[str]:
    names = re.findall(r'^OPCODE\(\w+, "(.*)"\)', (ROOT / "src/ptx/opcodes.def").read_text(), re.MULTILINE)
    return sorted(set(names) - {"sass", *NEWER})


def instruction_of(spelling: str, names: list[str]) -> str:
    """The longest name whose words all come in the spelling: fence.proxy.async is fence.proxy, not fence."""
    first, *rest = spelling.split(".")
    fits = [name for name in names if name.split(".")[0] == first and set(name.split(".")[1:]) <= set(rest)]
    return max(fits, key=len)


def support_page() -> str:
    names = instructions()
    tested: dict[str, dict[Proof, set[str]]] = defaultdict(lambda: defaultdict(set))
    for _, case in all_cases():
        for spelling in case.covers:
            tested[instruction_of(spelling, names)][case.proof].add(spelling)
    rows = []
    for name in names:
        seen: set[str] = set()
        counts = {}
        for proof in Proof:
            if new := tested[name][proof] - seen:
                counts[proof.value] = len(new)
                seen |= new
        where = "; ".join(f"{place} ({count})" if len(counts) > 1 else place for place, count in counts.items())
        rows.append(f"| `{name}` | {len(seen)} | {where or 'not in the suite'} |\n")
    return INTRODUCTION + "".join(rows) + LATER_TARGETS
