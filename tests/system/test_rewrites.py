"""Rewrites that random programs seldom reach, on the emulator, against results worked out here."""

import numpy as np
import pytest

KERNEL = """.version 9.0
.target sm_90a
.address_size 64
.visible .entry k(.param .u64 in, .param .u64 out) {{
  .reg .b32 %r<40>, %t; .reg .f32 %f<4>; .reg .b64 %d<4>, %in, %out; .reg .pred %p<40>;
  ld.param.u64 %in, [in]; ld.param.u64 %out, [out]; mov.u32 %t, %tid.x;
  {}
  ret;
}}
"""
OWN_WORD = "mad.wide.u32 %out, %t, 4, %out;"
WORDS = np.random.default_rng(1).integers(1 << 32, size=1024, dtype=np.uint32)


@pytest.fixture
def run(warpsmith, tmp_path):
    def run(body, source, target, threads=1):
        (tmp_path / "k.ptx").write_text(KERNEL.format(body))
        np.save(tmp_path / "in.npy", source)
        np.save(tmp_path / "out.npy", target)
        warpsmith("run", "k.ptx", "--on", "cpu", "-b", threads, "-o", "results", "in.npy", "out.npy", cwd=tmp_path)
        return np.load(next((tmp_path / "results").glob("arg2.npy"))).tolist()

    return run


@pytest.mark.parametrize(
    ("first", "step", "test", "passes"),
    [
        ("mov.u32 %r0, %t;", "3", "setp.lt.s32 %p0, %r0, 40; @%p0", lambda t: max(1, -((t - 40) // 3))),
        ("add.u32 %r0, %t, 1;", "-1", "setp.eq.s32 %p0, %r0, 0; @!%p0", lambda t: t + 1),
        (
            "mov.u32 %r0, 0;",
            "%t",
            "setp.lt.u32 %p0, %r0, 50; setp.ne.and.u32 %p0, %t, 0, %p0; @%p0",
            lambda t: -(-50 // t) if t else 1,
        ),
        ("not.b32 %r0, %t;", "1", "setp.gt.u32 %p0, %r0, 1; @%p0", lambda t: t + 1),  # the counter wraps
    ],
)
def test_a_loop_of_unknown_count_makes_each_pass_once(run, first, step, test, passes):
    body = f"""{first} mov.u32 %r1, 0; again: ld.global.u32 %r2, [%in]; add.s64 %in, %in, 4;
      mad.lo.u32 %r1, %r1, 3, %r2;
      add.s32 %r0, %r0, {step}; {test} bra again; {OWN_WORD} st.global.u32 [%out], %r1;"""
    want = [sum(int(word) * 3**i for i, word in enumerate(WORDS[: passes(t)][::-1])) % 2**32 for t in range(64)]
    assert run(body, WORDS[:64], np.zeros(64, np.uint32), 64) == want


@pytest.mark.parametrize("join", ["add.u64", "or.b64", "xor.b64"])
def test_two_double_words_are_joined_at_every_bit(run, join):
    a, b = map(int, WORDS.view(np.uint64)[:2])
    body = "ld.global.v2.u64 {%d0, %d1}, [%in];" + "".join(
        f"shl.b64 %d2, %d0, {n}; shr.u64 %d3, %d1, {64 - n}; {join} %d2, %d2, %d3; st.global.u64 [%out+{8 * n}], %d2;"
        for n in range(65)
    )
    assert run(body, WORDS, np.zeros(65, np.uint64)) == [(a << n | b >> 64 - n) % 2**64 for n in range(65)]


@pytest.mark.parametrize(("rounding", "function"), [("rmi", np.floor), ("rpi", np.ceil), ("rni", np.rint)])
def test_the_first_of_two_roundings_decides(run, rounding, function):
    numbers = np.array([-2.5, -1.5, -0.25, -1e-40, 1e-40, 0.5, 1.5, 2.75], np.float32)
    body = f"""mad.wide.u32 %in, %t, 4, %in; ld.global.f32 %f0, [%in]; cvt.{rounding}.f32.f32 %f1, %f0;
      cvt.rzi.ftz.s32.f32 %r0, %f1; {OWN_WORD} st.global.u32 [%out], %r0;"""
    assert run(body, numbers, np.ones(8, np.int32), 8) == function(numbers).tolist()


def test_a_load_stays_behind_a_store_that_it_overlaps(run):
    rng = np.random.default_rng(2)
    memory, body = bytearray(WORDS[:6].tobytes()), ""
    for _ in range(100):
        size, other = (int(n) for n in rng.choice([1, 2, 4, 8], 2))
        at, to = (int(rng.integers(24 // n)) * n for n in (size, other))
        body += f"ld.global.u{8 * size} %d0, [%out+{at}]; mad.lo.u64 %d0, %d0, 12345678901, 1;"
        body += f"st.global.u{8 * other} [%out+{to}], %d0;\n"
        value = int.from_bytes(memory[at : at + size], "little") * 12345678901 + 1
        memory[to : to + other] = (value % 256**other).to_bytes(other, "little")
    assert run(body, WORDS, WORDS[:6].view(np.uint8)) == list(memory)


def test_many_predicates_serve_as_numbers_and_as_guards(run):
    flags = range(20)
    body = "".join(f"ld.global.u32 %r0, [%in+{4 * i}]; setp.lt.s32 %p{i}, %r0, %t;" for i in flags)
    body += "bar.sync 0; mov.u32 %r1, 0;"
    body += "".join(f"selp.u32 %r2, 1, 0, %p{i}; mad.lo.u32 %r1, %r1, 2, %r2;" for i in flags)
    body += "st.global.u32 [%out], %r1;" + "".join(f"@%p{i} st.global.u32 [%out+{4 * i + 4}], 7;" for i in flags)
    bits = [int(word) >> 31 for word in WORDS[:20]]
    assert run(body, WORDS, np.zeros(21, np.uint32)) == [int("".join(map(str, bits)), 2), *(7 * bit for bit in bits)]


def test_a_remainder_makes_no_access_for_a_pass_that_does_not_run(run):
    """Thread t makes t + 1 passes, and the last thread's reads end with the array."""
    body = """mad.wide.u32 %out, %t, 32, %out; mov.u32 %r0, 0; again: ld.global.nc.u32 %r2, [%in];
      st.global.u32 [%out], %r2; add.s64 %in, %in, 4; add.s64 %out, %out, 4;
      add.s32 %r0, %r0, 1; setp.le.u32 %p0, %r0, %t; @%p0 bra again;"""
    want = [int(WORDS[i]) if i <= t else 0 for t in range(6) for i in range(8)]
    assert run(body, WORDS[:6], np.zeros(48, np.uint32), threads=6) == want


@pytest.mark.parametrize("places", ["012345", "012245", "102345", "052341", "001145", "315024"])
def test_two_half_fmas_in_one_word_keep_their_own_operands(run, places):
    """`places` gives each operand's low half and then its high half, among six."""
    a, a2, b, b2, c, c2 = map(int, places)
    body = f""".reg .b16 h<8>; ld.global.v4.u32 {{%r0, %r1, %r2, %r3}}, [%in]; mov.b32 {{h0, h1}}, %r0;
      mov.b32 {{h2, h3}}, %r1; mov.b32 {{h4, h5}}, %r2; fma.rn.f16 h6, h{a}, h{b}, h{c};
      fma.rn.f16 h7, h{a2}, h{b2}, h{c2}; st.global.v2.b16 [%out], {{h6, h7}};"""
    x = np.array([2, -3, 5, 7, 11, 13, 0, 0], np.float16)
    assert run(body, x, np.zeros(2, np.float16)) == [x[a] * x[b] + x[c], x[a2] * x[b2] + x[c2]]
