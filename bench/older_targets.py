"""Holds Warpsmith against ptxas for an older target: what compiles and verifies, and how large the code is.

usage: older_targets.py BIN TARGET FOLDER...

Each PTX file under a FOLDER gets that target, and counts if ptxas takes it. ptxas's cubin must also pass `verify`, and
come back the same from `disasm` and `asm`.
"""

import argparse
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

INSTRUCTION = re.compile(r"^ +/\*[0-9a-f]+\*/ +(?!NOP)\S", re.MULTILINE)


@dataclass
class Compiled:
    instructions: int
    registers: int  # summed over the kernels, as are the bytes
    spilled_bytes: int
    seconds: float


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout


def compile_with(compiler: str | Path, warpsmith: Path, target: str, ptx: Path, cubin: Path) -> Compiled:
    start = time.perf_counter()
    log = output_of(compiler, "-v", f"-arch={target}", ptx, "-o", cubin)
    seconds = time.perf_counter() - start
    registers, spilled = (sum(map(int, re.findall(rf"(\d+) {what}", log))) for what in ("registers", "bytes spill st"))
    return Compiled(len(INSTRUCTION.findall(output_of(warpsmith, "disasm", cubin))), registers, spilled, seconds)


def survives_text(warpsmith: Path, cubin: Path) -> bool:
    text, again = cubin.with_suffix(".sass"), cubin.with_suffix(".again")
    output_of(warpsmith, "disasm", cubin, "-o", text)
    output_of(warpsmith, "asm", text, "-o", again)
    return output_of(warpsmith, "disasm", again) == text.read_text()


def compare(folder: Path, target: str, source: Path, scratch: Path) -> tuple[Compiled, Compiled] | None:
    """Ours and ptxas's, or nothing if ptxas refuses the module."""
    warpsmith, ptx, cubin = folder / "warpsmith", scratch / "module.ptx", scratch / "module.cubin"
    ptx.write_text(re.sub(r"\.target sm_\w+", f".target {target}", source.read_text()))
    try:
        theirs = compile_with("ptxas", warpsmith, target, ptx, cubin)
    except subprocess.CalledProcessError as error:
        if error.cmd[0] != "ptxas":
            raise
        return None
    output_of(warpsmith, "verify", cubin)
    if not survives_text(warpsmith, cubin):
        raise subprocess.CalledProcessError(1, "asm", "ptxas's cubin came back changed")
    return compile_with(folder / "warpsmith-ptxas", warpsmith, target, ptx, cubin), theirs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bin", type=Path)
    parser.add_argument("target")
    parser.add_argument("folders", type=Path, nargs="+")
    options = parser.parse_args()
    pairs, failures = [], 0
    with tempfile.TemporaryDirectory() as scratch:
        for source in sorted(path for folder in options.folders for path in folder.rglob("*.ptx")):
            try:
                if pair := compare(options.bin, options.target, source, Path(scratch)):
                    pairs.append(pair)
            except subprocess.CalledProcessError as error:
                print(f"{source}: {error.output.strip()[:300]}", flush=True)
                failures += 1
    print(f"{options.target}: {len(pairs)} modules passed, {failures} failed")
    for what in ("instructions", "registers"):
        print(f"{what}: {geometric_mean(getattr(a, what) / getattr(b, what) for a, b in pairs):.3f} of ptxas's")
    spills = [sum(each.spilled_bytes for each in side) for side in zip(*pairs, strict=True)]
    # Most modules spill nothing, so each gets one word more before the ratio is taken.
    ratios = [(ours.spilled_bytes + 4) / (theirs.spilled_bytes + 4) for ours, theirs in pairs]
    print(f"bytes of spill stores: {spills[0]} against {spills[1]}, and {geometric_mean(ratios):.3f} of ptxas's")
    print(f"compiling: {geometric_mean(theirs.seconds / ours.seconds for ours, theirs in pairs):.1f}x as fast")
    return 1 if failures else 0


if __name__ == "__main__":
    raise SystemExit(main())
