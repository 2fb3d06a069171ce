"""`warpsmith exec` as a command: its arguments, signals, fallback and cache."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from exec_files import LOAD, break_ptx, edit, read

pytestmark = pytest.mark.usefixtures("exec_workplace")


class TestCommand:
    def test_passes_on_arguments_streams_and_status(self, warpsmith):
        done = warpsmith("exec", "--", "sh", "-c", 'cat; echo "$@"; exit 7', "-", "--only", "a b", input="x", status=7)
        assert done.stdout == "x--only a b\n"
        assert done.stderr == "warpsmith: compiled 0 modules (0 kernels) in 0.000 s; refused 0\n"

    def test_a_missing_program_is_status_127(self, warpsmith):
        assert "cannot start 'absent'" in warpsmith("exec", "--", "absent", status=127).stderr

    def test_runs_a_script_with_no_shebang(self, warpsmith):
        Path("script").write_text('echo "$@"; exit 3')
        Path("script").chmod(0o755)
        assert warpsmith("exec", "--", "./script", "a  b", status=3).stdout == "a  b\n"

    def test_needs_no_tmpdir_and_survives_losing_its_own(self, warpsmith, monkeypatch):
        monkeypatch.setenv("TMPDIR", "absent")
        done = warpsmith("exec", "--", "sh", "-c", 'rm "$WARPSMITH_EXEC_LEDGER"; exit 3', status=3)
        assert "no summary" in done.stderr

    def test_leaves_alone_what_chooses_a_clients_compiler(self, warpsmith, monkeypatch):
        monkeypatch.setenv("XLA_FLAGS", "flags.txt")
        seen = warpsmith("exec", "--", "env").stdout
        assert "XLA_FLAGS=flags.txt\n" in seen and "TRITON_PTXAS" not in seen

    @pytest.mark.parametrize(
        ("flags", "message"),
        [
            (["--only", "("], "'(' is no regular expression"),
            (["--override", "absent"], "--override needs a folder"),
            (["--dump", "in.ptx"], "cannot make 'in.ptx'"),
            (["--ptxas", "absent"], "--ptxas needs a program's path"),
        ],
    )
    def test_refuses_bad_options_before_it_starts(self, warpsmith, flags, message):
        done = warpsmith("exec", *flags, "--", "echo", "ran", status=1)
        assert message in done.stderr and done.stdout == ""

    @pytest.mark.parametrize("variable", ["CUPY_CACHE_DIR", "TORCH_EXTENSIONS_DIR"])
    def test_keeps_clients_caches_apart_and_leaves_nothing_else(self, warpsmith, monkeypatch, tmp_path, variable):
        (tmp_path / "tmp").mkdir()
        monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
        monkeypatch.setenv(variable, "theirs")
        modes = [[], [], ["--fallback"], ["--no-cache"]]
        usual, again, fallback, fresh = (warpsmith("exec", *m, "--", "printenv", variable).stdout for m in modes)
        assert usual == again != fallback and usual.startswith(str(tmp_path / "cache"))
        assert fresh.startswith(str(tmp_path / "tmp")) and not os.listdir("tmp")

    def test_drops_only_the_caches_of_builds_long_unused(self, warpsmith):
        warpsmith("exec", "--", "true")
        for name, age in (("0" * 16, 1), ("1" * 16 + "-fallback", None), ("mine", 1)):
            Path("cache/clients", name).mkdir()
            os.utime(Path("cache/clients", name), age and (age, age))
        warpsmith("exec", "--", "true")
        left = os.listdir("cache/clients")
        assert len(left) == 3 and "0" * 16 not in left

    def test_works_from_a_path_with_a_space(self, warpsmith, offline, monkeypatch, tmp_path):
        monkeypatch.setenv("TMPDIR", str(tmp_path / "my tools"))
        for part in ("bin/warpsmith", "bin/warpsmith-ptxas", "lib/libwarpsmith-hook.so"):
            Path("my tools", part).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(warpsmith.path.parents[1] / part, Path("my tools", part))
        program = [sys.executable, "-BSc", f"from client import *\n{LOAD}"]
        subprocess.run(["my tools/bin/warpsmith", "exec", "--", *program], check=True)
        assert read("received") == offline()


class TestSignals:
    # Python's own handlers merge signals that come close together, but its wake-up file gets a byte for each.
    COUNT = """
import os, signal
taken, woken = os.pipe()
os.set_blocking(woken, False)
signal.set_wakeup_fd(woken)
for each in (signal.SIGINT, signal.SIGTERM):
    signal.signal(each, lambda *_: None)
print(os.getpid(), flush=True)
while (number := os.read(taken, 1)[0]) != signal.SIGTERM:
    print(number, flush=True)"""

    @pytest.fixture
    def start(self, warpsmith):
        def start(*command):
            streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            return subprocess.Popen([warpsmith.path, "exec", "--", *command], start_new_session=True, **streams)

        return start

    @pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
    def test_reports_and_then_dies_by_the_programs_signal(self, start, number):
        code = "import signal; signal.signal(2, signal.SIG_DFL); print(flush=True); signal.pause()"
        with start(sys.executable, "-Sc", code) as process:
            process.stdout.readline()
            process.send_signal(number)
            assert process.wait(30) == -number and "refused 0" in process.stderr.read()

    def test_a_status_like_a_signals_stays_a_status(self, warpsmith):
        warpsmith("exec", "--", "sh", "-c", "exit 130", status=130)

    def test_each_arrives_once_whether_sent_to_us_or_to_the_group(self, start):
        with start(sys.executable, "-Sc", self.COUNT) as process:
            process.stdout.readline()
            for send in (os.killpg, os.kill, os.killpg, os.killpg, os.kill):
                self.wait_until_idle(process.pid)
                # Stopped, `exec` cannot pass on a copy so soon that the kernel merges the two.
                os.kill(process.pid, signal.SIGSTOP)
                os.waitpid(process.pid, os.WUNTRACED)
                send(process.pid, signal.SIGINT)
                if send is os.kill:
                    os.kill(process.pid, signal.SIGCONT)
                assert process.stdout.readline() == "2\n"
                os.kill(process.pid, signal.SIGCONT)
            self.wait_until_idle(process.pid)
            process.terminate()
            assert process.stdout.read() == "" and process.wait(30) == 0

    @staticmethod
    def wait_until_idle(pid):
        while not re.search(r"(?s)State:\tS.*ShdPnd:\t0{16}", Path(f"/proc/{pid}/status").read_text()):
            os.sched_yield()

    def test_the_program_does_not_outlive_a_kill(self, start):
        with start(sys.executable, "-Sc", self.COUNT) as process:
            process.stdout.readline()
            process.kill()
            assert process.communicate(timeout=30)[0] == ""


class TestWayOut:
    @pytest.mark.parametrize(
        ("flags", "ours"), [("--only ^sax", True), ("--only dax", False), ("--skip py$", False), ("--skip z", True)]
    )
    def test_only_and_skip_choose_the_compiler(self, under, flags, ours):
        under(LOAD, *flags.split())
        assert (read("received") != read("in.ptx")) == ours

    def test_fallback_gives_the_driver_what_we_refuse(self, under):
        break_ptx()
        assert "refused saxpy, and gave it to NVIDIA's compiler" in under(LOAD, "--fallback").stderr
        assert read("received") == read("in.ptx")

    def test_fallback_gives_the_driver_the_ptx_of_a_cubin_that_it_rejects(self, under, monkeypatch):
        monkeypatch.setenv("MOCK_REFUSES_CUBINS", "1")
        under("assert cuda.cuModuleLoadData(out, read('in.ptx')) == 200")
        assert "the driver gave error 200 for our cubin" in under(LOAD, "--fallback").stderr
        assert read("received") == read("in.ptx")

    def test_only_picks_one_kernel_of_a_module(self, warpsmith, warpsmith_ptxas, ptxas, nvcc):
        Path("two.cu").write_text("""
__device__ int unused, table[2] = {5, 6}, other = 3;
__constant__ int step = 10;
namespace space { __global__ void first(int* x) { x[0] = other * step; } }
__global__ void second(int* x) { x[0] = table[x[0]] + step + other; }""")
        nvcc("-ptx", "-arch=sm_90", "two.cu")
        line = ["-arch=sm_90", "two.ptx", "-o"]
        done = warpsmith("exec", "--only", "space::first", "--", ptxas.path, *line, "mixed.cubin")
        assert "compiled 1 module (1 kernel)" in done.stderr and "left 1 module (1 kernel)" in done.stderr
        for kernel, result in (("first", 30), ("second", 19)):
            assert f"[{result}]" in warpsmith("run", "mixed.cubin", "--on=cpu", "-k", kernel, "ones:i32:1").stdout
        ptxas(*line, "theirs.cubin")
        warpsmith_ptxas(*line, "ours.cubin")

        def opcodes(cubin, kernel):
            text = warpsmith("disasm", cubin).stdout
            return re.findall(r"\b[A-Z][A-Z0-9.]{2,}\b|stall=\d+", text[text.index(kernel) :].split("EXIT")[0])

        for kernel, source, other in (("first", "ours", "theirs"), ("second", "theirs", "ours")):
            assert (
                opcodes("mixed.cubin", kernel)
                == opcodes(f"{source}.cubin", kernel)
                != opcodes(f"{other}.cubin", kernel)
            )

    def test_edited_sass_runs_in_the_program(self, under, warpsmith):
        under(LOAD, "--dump", "code")
        (sass,) = Path("code").glob("saxpy-*.sass")
        assert read(sass.with_suffix(".ptx")) == read("in.ptx")
        edit(sass, "FFMA R", "FFMA.SAT R")
        edit("in.ptx", ".version", "// A comment does not change the name.\n.version")
        assert "1 overridden" in under(LOAD, "--dump", "code", "--override", "code").stderr
        assert "FFMA.SAT" in warpsmith("disasm", "received").stdout
        under(LOAD, "--dump", "code")
        assert "FFMA.SAT" in sass.read_text()

        edit(sass, "FFMA.SAT", "FFMB")
        assert re.search(
            rf"refused .*{sass.name}:\d+: ", under(LOAD, "--override", "code", "--fallback", status=1).stderr
        )
        sass.unlink()
        assert "no file in" in under(LOAD, "--override", "code").stderr


class TestCache:
    @pytest.fixture(autouse=True)
    def large_module(self, exec_workplace):
        edit("in.ptx", "ret;", "add.f32 x_value, x_value, y_value;\n" * 2000 + "ret;")

    def test_is_keyed_on_content_and_options(self, under, offline):
        assert "from the cache" not in under(LOAD).stderr
        assert "1 from the cache" in under(LOAD).stderr and read("received") == offline()
        assert "from the cache" not in under(LOAD, "--no-cache").stderr
        assert "from the cache" not in under("cuda.cuModuleLoadDataEx(out, read('in.ptx'), *options({7: 0}))").stderr
        edit("in.ptx", "i, 4", "i, 8")
        assert "from the cache" not in under(LOAD).stderr and read("received") == offline()

    def test_is_private_or_unused(self, under, offline):
        under(LOAD)
        assert Path("cache/jit").stat().st_mode & 0o777 == 0o700
        Path("cache/jit").chmod(0o777)
        done = under(LOAD)
        assert "running without a cache" in done.stderr and "from the cache" not in done.stderr
        assert read("received") == offline()

    def test_survives_a_full_disk(self, under):
        limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"
        assert "compiled 1 module" in under(f"{limit}; cuda.cuModuleLoadData(out, read('in.ptx'))").stderr
        assert not os.listdir("cache/jit")
