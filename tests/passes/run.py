"""Runs the file tests of the passes, or with --update rewrites their expected output. See docs/internals/passes.md."""

import argparse
import difflib
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
WARPSMITH = Path(os.environ.get("WARPSMITH_BUILD", FOLDER.parents[1] / "build")) / "bin" / "warpsmith"
MARK = "// OUTPUT"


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


def rewritten(path):
    """The test as it should read now: its input in the printer's form, and then its output."""
    source = path.read_text().partition(MARK)[0].rstrip() + "\n"
    if path.suffix == ".wir":
        source = opt(source)
    run = re.search(r"^// RUN:(.*)$", source, re.MULTILINE)
    output = opt(source, shlex.split(run[1]) if run else ["--passes", path.parent.name])
    if [line for line in output.splitlines() if line] == without_comments(source):
        return f"{source}\n{MARK}: unchanged\n"
    if path.name.startswith("not_"):
        raise ValueError(f"a test whose name starts with not_ must come back unchanged, but it gives:\n{output}")
    return f"{source}\n{MARK}:\n" + "".join(f"// {line}".rstrip() + "\n" for line in output.splitlines())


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
