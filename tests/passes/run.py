"""Runs the file tests of the passes, or with --update rewrites their expected output. See docs/internals/passes.md."""

import argparse
import difflib
import functools
import itertools
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
WARPSMITH = Path(os.environ.get("WARPSMITH_BUILD", FOLDER.parents[1] / "build")) / "bin" / "warpsmith"
MARK = "// OUTPUT"
# These change nearly every line, or choose what the code does not show, so their output is given by itself.
SHOWN_ALONE = {"occupancy", "allocate", "emit"}


def find_tests(paths=(FOLDER,)):
    files = [file for path in paths for file in (path.rglob("*") if path.is_dir() else [path])]
    return sorted(file for file in files if file.suffix in (".wir", ".ptx"))


def opt(text, arguments=()):
    done = subprocess.run([WARPSMITH, "opt", "-", *arguments], input=text, capture_output=True, text=True, timeout=20)
    if done.returncode != 0:
        raise ValueError(done.stderr or f"warpsmith ended with {done.returncode}")
    return done.stdout


def without_comments(text):
    return [line for line in text.splitlines() if line and not line.startswith("//")]


@functools.cache
def back_end():
    """The passes from `select` on, in order, each with whether it runs at -O0."""
    rows = [line.split() for line in opt("", ["--list"]).splitlines()]
    return {name: level == "-O0" for name, level in itertools.dropwhile(lambda row: row[0] != "select", rows)}


def machine_ir_before(name, source, arguments):
    """What the stages before a pass hand to it, since machine IR cannot be written in a test."""
    stages = itertools.takewhile(lambda stage: stage != name, back_end())
    at = arguments.index("--passes") + 1
    earlier = [stage for stage in stages if back_end()[stage] or stage in arguments[at].split(",")]
    return opt(source, [*arguments[:at], ",".join(earlier), *arguments[at + 1 :]])


def marked(before, after):
    """Both texts in one, with - before each line that went and + before each that came."""
    old, new = before.splitlines(), after.splitlines()
    return list(difflib.unified_diff(old, new, n=len(old)))[3:] or [f" {line}" for line in new]


def rewritten(path):
    """The test as it should read now: its input in the printer's form, and then its output."""
    source = path.read_text().partition(MARK)[0].rstrip() + "\n"
    if path.suffix == ".wir":
        source = opt(source)
    run = re.search(r"^// RUN:(.*)$", source, re.MULTILINE)
    name = path.parent.name
    arguments = shlex.split(run[1]) if run else ["--passes", name]
    output = opt(source, arguments)
    if name in back_end() and name not in {"select", *SHOWN_ALONE}:
        before = machine_ir_before(name, source, arguments)
        unchanged, shown = before == output, marked(before, output)
    else:
        unchanged = [line for line in output.splitlines() if line] == without_comments(source)
        shown = [] if unchanged else output.splitlines()
    if path.name.startswith("not_") and not unchanged:
        raise ValueError(f"a test whose name starts with not_ must come back unchanged, but it gives:\n{output}")
    heading = f"{MARK}: unchanged" if unchanged else f"{MARK}:"
    return f"{source}\n{heading}\n" + "".join(f"// {line}".rstrip() + "\n" for line in shown)


def check(path, update=False):
    """What is wrong with the test, or nothing."""
    try:
        old, new = path.read_text(), rewritten(path)
    except ValueError as error:
        return str(error)
    if update:
        path.write_text(new)
        return ""
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), "expected", "now"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[FOLDER], help="files or folders; by default, all")
    parser.add_argument("--update", action="store_true", help="rewrite the tests; read the diff before committing")
    options = parser.parse_args()
    tests = find_tests(options.paths)
    faults = {path: fault for path in tests if (fault := check(path, options.update))}
    for path, fault in faults.items():
        print(f"FAIL {path}\n{fault}")
    print(f"{len(tests) - len(faults)} {'updated' if options.update else 'passed'}, {len(faults)} failed")
    return 1 if faults or not tests else 0


if __name__ == "__main__":
    sys.exit(main())
