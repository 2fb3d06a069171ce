#!/usr/bin/env python3
"""A compiler for `warpsmith replay` that compiles for an older target, and then re-encodes that code for sm_90.

    reencode.py build/bin sm_80 FLAGS in.ptx -o out.cubin

A Hopper GPU then runs the older target's choice of instructions and registers. It does not run its encodings, its
control codes or its container, which are all made afresh. What sm_90 has no counterpart of is refused: mbarriers,
textures, some MMAs and generic addresses of parameters.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

# Places in bank 0, before sm_90 and on it. Those below 0x40 are the same, and the parameters follow the last.
MOVED = {0x50: 0xD0, 0x54: 0xD4, 0x10C: 0x10C, 0x114: 0x114, 0x118: 0x208, 0x11C: 0x20C}
MOVED |= {0x88 + 4 * number: 0x40 + 4 * number for number in range(32)}
OLD_PARAMETERS, NEW_PARAMETERS = 0x160, 0x210
RESERVED_REGISTERS = 2
CEILINGS = (64, 128, 255)  # the most registers with which blocks of 1,024, 512 and 256 threads launch

REGISTERS = re.compile(r"\.registers (\d+)")
CONSTANT = re.compile(r"c\[0x0\]\[(U?R\w+)?\+?(-?0x\w+)?\]")
# From a LEPC to its call, without the four instructions that add the distance between them.
RETURN_ADDRESS = re.compile(r"LEPC (R\d+) ;(?:.*\n){4}.*(\n.*CALL\.ABS.*)")
# A return address that `disasm` could not follow to its RET. In our own code the number has no other use.
PINNED_RETURN = re.compile(r"MOV R2, \S+ ;.*(\n.*CALL\.REL.*\n(?:\S+:\n)?) +\.pinned .*")
SCALED = re.compile(r"^(.*?\*/ +)(.*)\[(R\d+)\.X(\d+)(.*)$", re.MULTILINE)


def move_constant(match: re.Match[str]) -> str:
    index, offset = match[1] if match[1] != "RZ" else None, int(match[2] or "0", 16)
    if index or offset >= OLD_PARAMETERS:  # only parameters are indexed
        offset += NEW_PARAMETERS - OLD_PARAMETERS
    elif offset >= 0x40:
        offset = MOVED.get(offset) or sys.exit(f"sm_90 has nothing like {match[0]}")
    return f"c[0x0][{index + '+' if index else ''}{offset:#x}]"


def crowded_count(kernel: str) -> int:
    """The kernel's count of registers, if it needs one more for scales and has no room for it. Otherwise 0."""
    count = REGISTERS.search(kernel)
    return int(count[1]) if count and int(count[1]) in CEILINGS and SCALED.search(kernel) else 0


def expand_scales(kernel: str) -> str:
    """sm_90 cannot scale an address, so one more register takes the product."""
    count = REGISTERS.search(kernel)
    if not count or not SCALED.search(kernel):
        return kernel
    spare = int(count[1]) - RESERVED_REGISTERS
    kernel = SCALED.sub(rf"\1IMAD R{spare}, \3, \4, RZ ;\n  \2[R{spare}\5", kernel)
    return kernel.replace(count[0], f".registers {int(count[1]) + 1}")


def for_hopper(listing: str) -> str:
    if "// c[0x0][0x1a80]" in listing:
        sys.exit("long lists of parameters cannot be re-encoded")
    text = re.sub(r"^\.target .*", ".target sm_90", listing, flags=re.MULTILINE)
    text = re.sub(r"\{stall=[^}]*\}", "", CONSTANT.sub(move_constant, text))
    text = text.replace("hint[", "desc[").replace(" IMNMX", " VIMNMX")
    text = RETURN_ADDRESS.sub(lambda call: f"LEPC {call[1]}, `(back{call.end()}) ;{call[2]}\nback{call.end()}:", text)
    text = re.sub(r"\.pinned .*(?=\n.*(LEPC|\n\n|\n$))", "", text)  # which only that distance needed
    text = PINNED_RETURN.sub(lambda call: f"MOV R2, `(after{call.end()}) ;{call[1]}after{call.end()}:", text)
    text = re.sub(r"\[RZ\.X\d+", "[RZ", text)
    return "\n.kernel ".join(map(expand_scales, text.split("\n.kernel ")))


def main() -> int:
    folder, target, *words = sys.argv[1:]
    source, output = next(word for word in words if word.endswith(".ptx")), words[words.index("-o") + 1]
    flags = [word for word in words if word not in (source, "-o", output) and not re.match("--gpu-name=|-arch=", word)]
    with tempfile.TemporaryDirectory() as scratch:
        ptx, cubin, sass = (Path(scratch, name) for name in ("older.ptx", "older.cubin", "hopper.sass"))
        ptx.write_text(re.sub(r"\.target sm_9\w+", f".target {target}", Path(source).read_text()))

        def compile_with(*more: str) -> str:
            command = [f"{folder}/warpsmith-ptxas", f"-arch={target}", *flags, *more, str(ptx), "-o", str(cubin)]
            subprocess.run(command, check=True)
            return subprocess.check_output([f"{folder}/warpsmith", "disasm", cubin], text=True)

        try:
            listing = compile_with()
            if full := min(filter(None, map(crowded_count, listing.split("\n.kernel "))), default=0):
                listing = compile_with(f"--choices=registers={full - 1}")
            sass.write_text(for_hopper(listing))
            subprocess.run([f"{folder}/warpsmith", "asm", sass, "-o", output], check=True)
        except subprocess.CalledProcessError as failure:
            return failure.returncode
    return 0


if __name__ == "__main__":
    sys.exit(main())
