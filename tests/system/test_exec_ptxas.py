"""The PTX that reaches `exec` through a ptxas that a program starts."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from exec_files import CUDA_SOURCE, OUR_MARK, break_ptx, compile_c, read

pytestmark = pytest.mark.usefixtures("exec_workplace")


class TestPtxas:
    def test_nvcc_gets_our_code_for_hopper_only(self, warpsmith, nvcc, offline):
        done = warpsmith("exec", "--", nvcc.path, "-cubin", "-arch=sm_90", "in.ptx")
        assert read("in.cubin") == offline() and "compiled 1 module" in done.stderr
        done = warpsmith("exec", "--", nvcc.path, "-cubin", "-arch=sm_100", "in.ptx")
        assert OUR_MARK not in read("in.cubin") and "for another GPU" in done.stderr

    def test_a_hidden_refusal_is_reported_even_when_quiet(self, warpsmith, warpsmith_ptxas):
        break_ptx()
        done = warpsmith("exec", "-q", "--", "sh", "-c", "$0 in.ptx -o out 2>/dev/null; true", warpsmith_ptxas.path)
        assert re.fullmatch(r"warpsmith: refused saxpy: line 21; .*'j'.*\n", done.stderr)

    def test_ccache_keeps_our_objects_apart(self, warpsmith, nvcc, monkeypatch):
        monkeypatch.setenv("CCACHE_DIR", "ccache")
        Path("k.cu").write_text(CUDA_SOURCE)
        line = [shutil.which("ccache") or pytest.skip("ccache is not on PATH"), nvcc.path, "-arch=sm_90", "-c", "k.cu"]
        subprocess.run(line, check=True)
        warpsmith("exec", "--", *line)
        assert OUR_MARK in read("k.o")

    def test_xlas_probe_is_no_refusal(self, warpsmith, ptxas):
        done = warpsmith("exec", "--fallback", "--", ptxas.path, "--input-as-string", ".version 99.99", status=255)
        assert (
            "refused 0" in done.stderr
            and done.stderr.split("'")[1:-1]
            == ptxas("--input-as-string", ".version 99.99", status=255).stderr.split("'")[1:-1]
        )

    def test_falls_back_on_the_ptxas_that_was_asked_for(self, warpsmith, ptxas):
        line = [ptxas.path, "-arch=sm_90", "-fastimul", "in.ptx", "-o", "out"]
        warpsmith("exec", "--", *line, status=255)
        assert "gave it to NVIDIA's compiler: Unknown option" in warpsmith("exec", "--fallback", "--", *line).stderr
        assert b".text.saxpy" in read("out") and OUR_MARK not in read("out")

    def test_falls_back_where_it_cannot_tell_the_input(self, warpsmith, ptxas):
        Path("flags").write_text("-arch=sm_90 in.ptx -o out")
        warpsmith("exec", "--fallback", "--", ptxas.path, "--options-file", "flags")
        assert b".text.saxpy" in read("out")

    def test_claims_no_newer_release_than_the_ptxas_to_fall_back_on(self, warpsmith, warpsmith_ptxas):
        Path("old").write_text("#!/bin/sh\necho 'Cuda compilation tools, release 12.8, V12.8.93'\n")
        Path("old").chmod(0o755)
        text = warpsmith("exec", "--fallback", "--ptxas", "old", "--", warpsmith_ptxas.path, "--version").stdout
        assert "Warpsmith" in text and "release 12.8, V12.8.93\n" in text


class TestClientsOwnPtxas:
    """The client carries a ptxas of its own, which here only prints its input."""

    SOURCE = """
#include <stdio.h>
#include <string.h>
int main(int count, char** words) {
  if (!strcmp(words[1], "--version")) return !puts("Cuda compilation tools, release " RELEASE ", V" RELEASE ".1");
  FILE* input = fopen(words[1], "r");
  for (int c; (c = getc(input)) != EOF;) putchar(c);
}"""

    @pytest.fixture
    def own(self, tmp_path):
        def own(release="13.9", name="ptxas"):
            Path("own.c").write_text(self.SOURCE)
            compile_c(f'-DRELEASE="{release}"', "own.c", "-o", name)
            return tmp_path / name

        return own

    @pytest.mark.parametrize(("release", "format"), [("12.4", 12), ("13.9", 13)])
    def test_we_take_its_release_and_its_format(self, warpsmith, own, offline, release, format):
        text = warpsmith("exec", "--", own(release), "--version").stdout
        assert "Warpsmith" in text and f"release {release}, V{release}.1\n" in text
        warpsmith("exec", "--", "./ptxas", "in.ptx", "-arch=sm_90", "-o", "out")
        assert read("out") == offline(f"--cubin-format={format}")

    @pytest.mark.parametrize(
        "start", ["os.execv(p, a)", "os.execve(p, a, os.environ)", "os.waitpid(os.posix_spawn(p, a, os.environ), 0)"]
    )
    @pytest.mark.parametrize("name", ["ptxas-blackwell", "chosen"])
    def test_is_found_however_it_is_started(self, under, own, offline, monkeypatch, tmp_path, start, name):
        monkeypatch.setenv("TRITON_PTXAS_PATH", str(tmp_path / "chosen"))
        under(f"import os; p = {str(own(name=name))!r}; a = [p, 'in.ptx', '-o', 'out']; {start}")
        assert read("out") == offline()

    def test_other_programs_and_scripts_are_not_taken_for_it(self, warpsmith, own, offline):
        assert warpsmith("exec", "--", "env", own(name="ptxas-tests"), "in.ptx").stdout == Path("in.ptx").read_text()
        Path("wrapper").mkdir()
        Path("wrapper/ptxas").write_text(f'#!/bin/sh\nexec {own()} -O0 "$@"\n')
        Path("wrapper/ptxas").chmod(0o755)
        warpsmith("exec", "--", "sh", "-c", "$PWD/wrapper/ptxas in.ptx -o out")
        assert read("out") == offline("-O0")

    @pytest.mark.parametrize(
        ("release", "flags", "why"),
        [("13.9", ["-arch=sm_80"], "not qualified"), ("13.9", [], "another GPU"), ("11.8", ["-arch=sm_90"], "older")],
    )
    def test_gets_what_is_not_for_us_even_from_a_pipe(self, warpsmith, own, release, flags, why):
        ptx = re.sub(r"sm_90a?", "sm_80", Path("in.ptx").read_text())
        done = warpsmith("exec", "--", own(release), "/dev/stdin", *flags, input=ptx)
        assert done.stdout == ptx and re.search(rf"left 1 module .*{why}", done.stderr)

    @pytest.mark.parametrize(("release", "ours"), [("12.4", False), ("12.5", True)])
    @pytest.mark.parametrize("chose_us", [False, True])
    def test_gets_strides_that_are_in_its_old_units(self, warpsmith, warpsmith_ptxas, own, release, ours, chose_us):
        Path("in.ptx").write_text(""".version 8.3 .target sm_90a .address_size 64 .entry k(.param .u64 map) {
            .reg .b64 a; ld.param.u64 a, [map]; tensormap.replace.tile.global_stride.b1024.b64 [a], 0, 64; }""")
        ptxas = [own(release), "--", warpsmith_ptxas.path if chose_us else "./ptxas"]
        summary = warpsmith("exec", "--fallback", "--ptxas", *ptxas, "in.ptx").stderr
        assert ("compiled 1 module" in summary, "strides in other units" in summary) == (ours, not ours)

    def test_gets_what_we_refuse_by_default(self, program, warpsmith, own):
        break_ptx()
        done = program(warpsmith.path)("exec", "--", own(), "in.ptx")
        assert done.stdout == Path("in.ptx").read_text()
        assert "refused saxpy, and gave it to NVIDIA's compiler: line 21; " in done.stderr

    def test_gets_the_module_if_we_crash(self, warpsmith, own):
        os.mkfifo("out")  # which holds the compiler up, as nothing reads it
        script = """$0 in.ptx -o out & until grep -q ^c "$WARPSMITH_EXEC_LEDGER"; do :; done; kill -SEGV $!; wait $!"""
        done = warpsmith("exec", "--fallback", "--", "sh", "-c", script, own())
        assert done.stdout == Path("in.ptx").read_text() and "compiler: Warpsmith crashed" in done.stderr
