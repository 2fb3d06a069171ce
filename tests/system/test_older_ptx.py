"""What ptxas takes from old modules, and from libcu++, though the PTX manual has dropped it or never had it."""

import numpy as np
import pytest

KERNEL = ".entry k(.param .u64 out) {{ .reg .b64 a; .reg .b32 r; .reg .pred p; ld.param.u64 a, [out]; {} }}".format


@pytest.fixture
def result(ws, on):
    def result(text, threads=1):
        ws.run(ws.compile(text, "--validate"), out := np.ones(2, np.uint32), block=threads, on=on)
        return out.tolist()

    return result


def test_a_kernel_and_its_callees_share_module_level_locals(result):
    step = "ld.local.u32 r, [x+4]; mad.lo.u32 r, r, 3, 1; st.local.u32 [x+4], r;"
    before = f".version 2.3 .target sm_20 .address_size 64 .local .u32 x[2]; .func f() {{ .reg .b32 r; {step * 300} }}"
    body = f"st.local.u32 [x+4], 0; {'call f;' * 20} ld.local.u32 r, [x+4]; st.global.u32 [a], r;"
    assert result(before + KERNEL(body)) == [(3**6000 - 1) // 2 % 2**32, 1]


def test_module_level_registers_serve_kernels(result):
    before = ".version 2.3 .target sm_20 .address_size 64 .reg .u32 %x<2>;"
    assert result(before + KERNEL("mov.u32 %x1, 5; st.global.u32 [a], %x1;")) == [5, 1]


def test_neither_is_allowed_from_version_3(ws):
    with pytest.raises(ws.Error, match="must be inside a function"):
        ws.compile(".version 3.0 .target sm_20 .address_size 64 .local .u32 x;")


def test_map_f64_to_f32_keeps_doubles(result):
    body = ".reg .f64 d; add.f64 d, 1.0, 0d3cb0000000000000; st.global.f64 [a], d;"
    assert result(".version 1.4 .target sm_10, map_f64_to_f32 " + KERNEL(body)) == [1, 0x3FF00000]


def test_a_shared_offset_serves_as_a_generic_address(result):
    body = """.shared .align 16 .b8 data[16]; .reg .b32 s; mov.u32 s, data; st.shared.v4.u32 [s], {7, 7, 7, 7};
              bar.sync 0; ldmatrix.sync.aligned.m8n8.x1.b16 {r}, [s]; st.global.u32 [a], r;"""
    assert result(".version 8.0 .target sm_90 .address_size 64 " + KERNEL(body), 32) == [7, 1]


def test_pointers_to_images_are_declared_as_ptxas_declares_them(ptxas, warpsmith_ptxas, cuobjdump, tmp_path):
    text = ".version 8.0 .target sm_90 .address_size 64 .entry k(.param .u64 .ptr .texref a,"
    text += " .param .u64 .ptr .samplerref .align 8 b, .param .u64 .ptr .surfref c) { ret; }"
    found = []
    for compiler in ptxas, warpsmith_ptxas:
        compiler("-arch=sm_90", "-ias", text, cwd=tmp_path)
        found.append([line for line in cuobjdump("-elf", tmp_path / "elf.o").stdout.splitlines() if "Pointee" in line])
    assert len(found[0]) == 3 and found[0] == found[1]
