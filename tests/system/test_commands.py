"""warpsmith compile, run and replay, as people use them."""

import json
import shutil
import struct

import numpy as np
import pytest


def test_compile_points_at_the_fault(warpsmith, saxpy, tmp_path):
    (tmp_path / "in.ptx").write_bytes(saxpy.read_bytes().replace(b"offset, i,", b"offset, j,").replace(b"\n", b"\r\n"))
    head, line, caret = warpsmith("compile", "in.ptx", status=1, cwd=tmp_path).stderr.splitlines()
    assert head.startswith("in.ptx:21:29: error: ")
    assert line[caret.index("^") :] == "j, 4;"
    assert not (tmp_path / "in.cubin").exists()


def test_usage_errors_have_their_own_status(warpsmith):
    assert "'compyle' is not a command" in warpsmith("compyle", status=2).stderr
    assert "input is required" in warpsmith("compile", status=2).stderr


def test_run_shows_the_arrays_and_says_where_it_ran(warpsmith, saxpy):
    done = warpsmith("run", saxpy, "--on", "cpu", "-b", 32, 3, -2.5, "iota:f32:4", "ones:f32:2,2")
    assert done.stderr == "Running saxpy on the emulator\n"
    assert done.stdout == "arg3: unchanged\narg4: f32[2,2] = [1, -1.5, -4, 1]\n"


def test_run_reads_and_writes_numpy_files(warpsmith, saxpy, tmp_path):
    x = np.arange(600, dtype=np.float32).reshape(20, 30)
    np.save(tmp_path / "x.npy", x)
    warpsmith("run", saxpy, "-g", 5, "-b", 128, "u32:600", "f32:3", "x.npy", "x.npy", "-o", "out", cwd=tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "out" / "arg4.npy"), 4 * x)
    np.testing.assert_array_equal(np.load(tmp_path / "x.npy"), x)


def test_run_takes_cuda_source(warpsmith, nvcc, tmp_path):
    (tmp_path / "it's.cu").write_text(
        "__global__ void square(long* x) { x[threadIdx.x] *= x[threadIdx.x]; }\n__global__ void other() {}"
    )
    assert "choose one of these" in warpsmith("run", tmp_path / "it's.cu", status=1).stderr
    done = warpsmith("run", tmp_path / "it's.cu", "-k", "square", "-b", 4, "iota:i64:4")
    assert done.stdout == "arg1: i64[4] = [0, 1, 4, 9]\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("1 2.0", "takes 4 arguments, not 2. Their sizes in bytes: 4 4 8 8"),
        ("4294967296 2.0 0 0", "argument 1: '4294967296' is not a number that fits u32"),
        ("1 f64:2 0 0", "argument 2 of 'saxpy' takes 4 bytes, not 8"),
        ("1 2.0 zeros:f33:4 0", "argument 3: 'f33' is not a type"),
        ("1 2.0 zeros:f32:100000,100000 0", "argument 3: the array is larger than 4 GiB"),
        ("1 2.0 absent.npy 0", "cannot read 'absent.npy'"),
        ("1 2.0 0 0 -b 1025", "the block 1025,1,1 is not between"),
        ("1 2.0 0 0 -k daxpy", "no kernel named 'daxpy'. There is:\n  saxpy"),
    ],
)
def test_run_refuses_a_launch_that_does_not_fit(warpsmith, saxpy, arguments, message):
    assert message in warpsmith("run", saxpy, *arguments.split(), status=1).stderr


@pytest.fixture
def recording(saxpy, tmp_path):
    """Three launches of saxpy, whose saved results are right, off by one bit, and wrong."""
    folder = tmp_path / "recording"
    folder.mkdir()
    shutil.copy(saxpy, folder)
    (folder / "one").write_bytes(struct.pack("<f", 1))
    lines = []
    for name, result in {"right": 3, "rounded": 3.0000002, "wrong": 4}.items():
        (folder / name).write_bytes(struct.pack("<f", result))
        case = {
            "name": name,
            "module": "saxpy.ptx",
            "options": ["--gpu-name=sm_90"],
            "kernel": "saxpy",
            "grid": [2, 1, 1],
            "block": [32, 1, 1],
            "dynamic_shared": 0,
            "cooperative": False,
            "params": [struct.pack("<i", 64).hex(), struct.pack("<f", 2).hex(), "00" * 8, "00" * 8],
            "pointers": [{"param": 2 + i, "at": 0, "buffer": i, "offset": 0} for i in range(2)],
            "buffers": [{"size": 256, "before": "one", "after": after, "check": "exact"} for after in ("one", name)],
        }
        lines.append(json.dumps(case))
    (folder / "cases.jsonl").write_text("\n".join(lines))
    return folder


def test_replay_wants_every_bit_from_an_exact_kernel(warpsmith, recording):
    lines = warpsmith("replay", recording, status=1).stdout.splitlines()
    assert lines[1].startswith("FAIL rounded: buffer 1, within rounding")
    assert lines[2].startswith("FAIL wrong: buffer 1: 64 of 64 words differ")
    assert lines[-1] == "1 passed, 2 failed"


def test_replay_allows_rounding_where_the_check_does(warpsmith, recording):
    cases = recording / "cases.jsonl"
    cases.write_text(cases.read_text().replace("exact", "close"))
    assert warpsmith("replay", recording, status=1).stdout.endswith("2 passed, 1 failed\n")


def test_replay_takes_an_archive_and_a_filter(warpsmith, recording, tmp_path):
    archive = shutil.make_archive(tmp_path / "archive", "xztar", recording)
    assert warpsmith("replay", archive, "--only", "^ri(?!x)").stdout.endswith("1 passed, 0 failed\n")
    assert "no case whose name matches" in warpsmith("replay", archive, "--only", "left", status=1).stderr


def test_replay_holds_two_compilers_against_each_other(warpsmith, warpsmith_ptxas, recording):
    done = warpsmith("replay", recording, "--against", f"'{warpsmith_ptxas.path}' -O0")
    assert done.stdout.endswith("3 passed, 0 failed\n")


@pytest.mark.parametrize(
    ("compiler", "message"), [("false", "exit status 1"), ("kill -9 $$ #", "Killed"), ("sleep 3 #", "took over 1 s")]
)
def test_replay_outlives_a_bad_compiler(warpsmith, recording, compiler, message):
    output = warpsmith("replay", recording, "--only", "right", "--compiler", compiler, "--timeout", 1, status=1).stdout
    assert message in output
    assert output.endswith("0 passed, 1 failed\n")


def test_replay_locates_a_bad_case(warpsmith, recording):
    with open(recording / "cases.jsonl", "a") as cases:
        cases.write('\n{"name": "cut", "mod')
    assert "cases.jsonl:4:" in warpsmith("replay", recording, status=1).stderr
