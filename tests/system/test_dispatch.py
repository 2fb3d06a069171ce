"""Many calls through pointers share one dispatcher, which must behave as each call's own comparisons would."""

import sys

import numpy as np
import pytest
from small_kernels import MODULE

COUNT = 8
PROTOTYPE = "any: .callprototype (.reg .b32 _) _ (.reg .b32 _);"


def table_of(functions):
    return "".join(functions) + f".global .u64 table[] = {{{', '.join(f'f{i}' for i in range(len(functions)))}}};"


def point_at(index, count=COUNT):
    return (
        f"rem.u32 %r9, {index}, {count}; mov.u64 %d0, table; mad.wide.u32 %d0, %r9, 8, %d0; ld.global.u64 %d1, [%d0];"
    )


def chain(functions, sites):
    """Each result chooses the next function, so a warp's threads soon call different ones."""
    outside = table_of(
        [f".func (.reg .b32 y) f{i}(.reg .b32 x) {{ mad.lo.s32 y, x, 3, {i}; ret; }}" for i in range(functions)]
    )
    call = point_at("%r0", functions) + "call (%r0), %d1, (%r0), any;"
    return f"{PROTOTYPE} mov.u32 %r0, %t; {call * sites} st.global.u32 [%own], %r0;", outside


def test_each_thread_reaches_its_own_function(kernels):
    body, outside = chain(COUNT, 9)
    want = list(range(32))
    for _ in range(9):
        want = [3 * x + x % COUNT for x in want]
    assert kernels.run(body, outside=outside)[:32] == want


def test_code_grows_with_sites_plus_functions(kernels):
    small, large = (len(kernels.compile(*chain(count, count))) for count in (20, 200))
    assert large < 11 * small


def test_memory_grows_with_callers_plus_functions(program, warpsmith_ptxas, tmp_path):
    """A call graph with an edge from each caller to each function that it may reach would take gigabytes."""
    count = 14_000
    head = ".func (.reg .b32 y) {}(.reg .b32 x)"
    outside = table_of([f"{head.format(f'f{i}')} {{ mov.b32 y, x; ret; }}" for i in range(count)])
    call = f".reg .b64 %d; {PROTOTYPE} ld.global.u64 %d, [table]; call (y), %d, (x), any; ret;"
    outside += "".join(f"{head.format(f'g{i}')} {{ {call} }}" for i in range(count))
    (tmp_path / "k.ptx").write_text(MODULE.format(body="", outside=outside, target="sm_90a", directives=""))
    # A child of this process would be charged with this process's memory.
    peak = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    command = [warpsmith_ptxas.path, "-arch=sm_90a", "k.ptx", "-o", "k.cubin"]
    done = program(sys.executable)("-c", peak, *command, cwd=tmp_path)
    assert (tmp_path / "k.cubin").exists(), done.stderr
    assert int(done.stdout) < 1024 * 1024  # kilobytes


@pytest.mark.parametrize("words", [11, 12, 20])
def test_arguments_and_results_may_outgrow_the_registers(kernels, words):
    block, last = f".param .align 4 .b8 {{}}[{4 * words}]", 4 * words - 4
    swap = f".reg .b32 a, b; ld.param.b32 a, [x]; ld.param.b32 b, [x+{last}]; st.param.b32 [y+{last}], a;"
    head = f".func ({block.format('y')}) f{{}}({block.format('x')})"
    outside = table_of(
        [f"{head.format(i)} {{ {swap} add.s32 b, b, {i}; st.param.b32 [y], b; ret; }}" for i in range(COUNT)]
    )
    call = f"""{{ {block.format("x")}; {block.format("y")}; st.param.b32 [x], %r0; st.param.b32 [x+{last}], %r1;
      call (y), %d1, (x), any; ld.param.b32 %r0, [y]; ld.param.b32 %r1, [y+{last}]; }}"""
    body = f"""any: .callprototype ({block.format("_")}) _ ({block.format("_")}); {point_at("%t")}
      mov.u32 %r0, 100; mov.u32 %r1, 200; {call * 5} st.global.u32 [%own], %r0; st.global.u32 [%own+128], %r1;"""
    want = [200 + 3 * (t % COUNT) for t in range(32)] + [100 + 2 * (t % COUNT) for t in range(32)]
    assert kernels.run(body, outside=outside)[:64] == want


def test_functions_may_recurse_through_the_dispatcher(kernels):
    count = 70
    head = ".func (.reg .b32 y) f{}(.reg .b32 x)"
    step = f""".reg .b32 %r<10>; .reg .b64 %d<2>; .reg .pred %p; {PROTOTYPE}
      mov.u32 y, 0; setp.eq.u32 %p, x, 0; @%p ret;
      sub.u32 %r0, x, 1; {point_at("x", count)} call (y), %d1, (%r0), any;"""
    outside = table_of([f"{head.format(i)};" for i in range(count)])
    outside += "".join(f"{head.format(i)} {{ {step} add.u32 y, y, {i}; ret; }}" for i in range(count))
    body = f"{PROTOTYPE} {point_at('%t', count)} and.b32 %r0, %t, 7; call (%r0), %d1, (%r0), any;"
    body += "st.global.u32 [%own], %r0;"
    want = [t + sum(range(2, t % 8 + 1)) if t % 8 else 0 for t in range(32)]
    assert kernels.run(body, np.zeros(32, np.uint32), outside=outside) == want
