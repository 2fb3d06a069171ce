"""Nothing is lost or leaked, and arrays mean what NumPy means by them."""

import json
import os
import shlex
import subprocess

import numpy as np
import pytest

DIVIDE = """.version 8.0
.target sm_90
.address_size 64
.entry k(.param .u64 p, .param .u32 d) { .reg .b64 %a; .reg .b32 %x, %d;
ld.param.u64 %a, [p]; ld.param.u32 %d, [d]; ld.global.u32 %x, [%a]; div.u32 %x, %x, %d; st.global.u32 [%a], %x; ret; }
"""


@pytest.mark.parametrize(
    ("output", "redirection"),
    [("-", ">>"), ("/dev/stdout", ">>"), ("/dev/stderr", "2>>"), ("/dev/fd/5", "5>>"), ("link", ">>")],
)
@pytest.mark.parametrize("command", ["compile", "explain"])
def test_an_open_stream_is_appended_to(warpsmith, saxpy, tmp_path, command, output, redirection):
    (tmp_path / "link").symlink_to("/proc/self/fd/1")
    warpsmith(command, saxpy, "-o", tmp_path / "plain")
    line = shlex.join(map(str, [warpsmith.path, command, saxpy, "-o", output]))
    subprocess.run(f"echo first >log; {line} {redirection}log", shell=True, cwd=tmp_path, check=True)
    assert (tmp_path / "log").read_bytes() == b"first\n" + (tmp_path / "plain").read_bytes()


def test_a_stream_keeps_its_position(warpsmith, tmp_path):
    line = shlex.join([str(warpsmith.path), "machine", "list", "-o", "/dev/stdout"])
    subprocess.run(f"(echo first; {line}; echo last) >log", shell=True, cwd=tmp_path, check=True)
    assert (tmp_path / "log").read_text() == f"first\n{warpsmith('machine', 'list').stdout}last\n"


def test_links_and_pipes_stay_what_they_are(warpsmith, tmp_path):
    (tmp_path / "link").symlink_to("absent")
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    for name in ("link", "pipe"):
        warpsmith("machine", "list", "-o", tmp_path / name)
    assert (tmp_path / "link").is_symlink() and os.read(reader, 4096) == (tmp_path / "absent").read_bytes() != b""
    os.close(reader)


def test_the_standard_input_counts_as_an_input(warpsmith, root, tmp_path):
    text = (root / "examples/warp_sum.sass").read_text()
    (tmp_path / "k.sass").write_text(text)
    with (tmp_path / "k.sass").open() as file:
        warpsmith("asm", "-", "-o", tmp_path / "k.sass", stdin=file, status=1)
    assert (tmp_path / "k.sass").read_text() == text


@pytest.mark.parametrize("folder", [".", "link", "new/.."])
def test_run_never_saves_over_an_input(warpsmith, saxpy, tmp_path, folder):
    (tmp_path / "link").symlink_to(".")
    np.save(tmp_path / "arg4.npy", np.ones(4, np.float32))
    for arrays in (["iota:f32:4", "arg4.npy"], ["arg4.npy", "iota:f32:4"]):
        done = warpsmith("run", saxpy, "--on", "cpu", "-b", 4, 4, 2.0, *arrays, "-o", folder, cwd=tmp_path, status=1)
        assert "would replace the input" in done.stderr
    assert list(np.load(tmp_path / "arg4.npy")) == [1] * 4 and not (tmp_path / "arg3.npy").exists()


def test_explain_quotes_only_source_files_and_names_them(warpsmith, tmp_path):
    for name in ("notes", "key.pem", ".env"):
        (tmp_path / name).write_text("private-words\n")
    (tmp_path / "disguised.cu").symlink_to("notes")
    (tmp_path / "k.cu").write_text("public-words\n")
    names = ["notes", "key.pem", ".env", "disguised.cu", "k.cu"]
    files = "".join(f'.file {i} "{tmp_path / name}"\n' for i, name in enumerate(names, 1))
    body = "".join(f".loc {i} 1 1\nmembar.gl;\n" for i in range(1, len(names) + 1))
    (tmp_path / "k.ptx").write_text(f".version 8.0\n.target sm_90\n.address_size 64\n{files}.entry k() {{{body}ret;}}")
    done = warpsmith("explain", tmp_path / "k.ptx", "-o", tmp_path / "k.html")
    assert done.stderr == f"The page quotes {(tmp_path / 'k.cu').resolve()}\n"
    for shown in ((tmp_path / "k.html").read_text(), warpsmith("explain", tmp_path / "k.ptx", "--code").stdout):
        assert "public-words" in shown and "private-words" not in shown
    warpsmith("explain", tmp_path / "k.ptx", "-o", tmp_path / "k.cu", status=1)
    assert (tmp_path / "k.cu").read_text() == "public-words\n"


@pytest.mark.parametrize(
    ("dividend", "saved", "check"),
    [(700, 104, "exact"), (700, 104, "close"), (70000, 10001, "close"), (7 << 28, (1 << 28) + 1, "exact")],
)
def test_replay_holds_integers_to_their_bits(warpsmith, tmp_path, dividend, saved, check):
    (tmp_path / "k.ptx").write_text(DIVIDE)
    for name, value in {"before": dividend, "wrong": saved, "right": dividend // 7}.items():
        np.uint32(value).tofile(tmp_path / name)
    launch = {"module": "k.ptx", "kernel": "k", "grid": [1, 1, 1], "block": [1, 1, 1], "params": ["00" * 8, "07000000"]}
    launch |= {"options": [], "dynamic_shared": 0, "cooperative": False}
    launch |= {"pointers": [{"param": 0, "at": 0, "buffer": 0, "offset": 0}]}
    cases = [
        {**launch, "name": name, "buffers": [{"size": 4, "before": "before", "after": name, "check": check}]}
        for name in ("wrong", "right")
    ]
    (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    report = warpsmith("replay", tmp_path, "--on", "cpu", "--only", "k", status=1).stdout
    assert "FAIL wrong" in report and "1 passed, 1 failed" in report


def test_fortran_order_is_refused_by_name(warpsmith, ws, saxpy, tmp_path):
    matrix = np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3))
    np.save(tmp_path / "x.npy", matrix)
    done = warpsmith("run", saxpy, "--on", "cpu", 1, 2.0, tmp_path / "x.npy", "ones:f32:6", status=1)
    assert "x.npy" in done.stderr and "Fortran order" in done.stderr
    cubin, y = ws.compile(saxpy.read_text()), np.zeros(6, np.float32)
    with pytest.raises(ValueError, match="Fortran order"):
        ws.run(cubin, 6, 1.0, matrix, y, block=6, on="cpu")
    ws.run(cubin, 6, 1.0, matrix.T, y, block=6, on="cpu")
    assert list(y) == [0, 3, 1, 4, 2, 5]


def test_complex_arrays_and_upper_case_extensions_work(warpsmith, saxpy, tmp_path):
    with (tmp_path / "X.NPY").open("wb") as file:
        np.save(file, np.array([1 + 2j, 3 - 4j], np.complex64))
    warpsmith("compile", saxpy, "-o", tmp_path / "K.CUBIN")
    warpsmith("disasm", tmp_path / "K.CUBIN", "-o", tmp_path / "K.SASS")
    for kernel in ("K.CUBIN", "K.SASS"):
        done = warpsmith("run", kernel, "--on", "cpu", "-b", 4, 4, 2.0, "X.NPY", "ones:c64:2", "-o", ".", cwd=tmp_path)
        assert "c64[2] = [3+4j, 7-8j]" in done.stdout
        assert list(np.load(tmp_path / "arg4.npy")) == [3 + 4j, 7 - 8j]


def test_complex_scalars_fill_their_parameter(warpsmith, ws, tmp_path):
    ptx = """.version 8.0\n.target sm_90\n.address_size 64\n.entry k(.param .u64 p, .param .align 8 .b8 z[8]) {
    .reg .b64 %a, %z; ld.param.u64 %a, [p]; ld.param.b64 %z, [z]; st.global.b64 [%a], %z; ret; }"""
    (tmp_path / "k.ptx").write_text(ptx)
    for text, shown in {"1.5-2j": "1.5-2j", "-1e+1j": "0-10j", "3": "3+0j", "1e1+2e-0j": "10+2j"}.items():
        assert f"[{shown}]" in warpsmith("run", tmp_path / "k.ptx", "--on", "cpu", "iota:c64:1", f"c64:{text}").stdout
    out = np.zeros(1, np.complex64)
    ws.run(ws.compile(ptx), out, 1.5 - 2j, on="cpu")
    assert out[0] == 1.5 - 2j
