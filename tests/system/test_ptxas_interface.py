"""warpsmith-ptxas as its clients use it: their flags, the messages that they parse and the exit codes."""

import re

import other_releases
import pytest


def test_version_matches_what_clients_look_for(warpsmith_ptxas):
    text = warpsmith_ptxas("--version").stdout
    assert re.search(r"release (\d+\.\d+)", text)[1] == "13.0"  # Triton
    assert re.search(r"\bV(\d+)\.(\d+)\.(\d+)\b", text).groups() == ("13", "0", "88")  # XLA
    assert re.search(r"release (\d+)\.(\d+),\s*V(\d+)\.(\d+)\.(\d+)", text)  # CUDA.jl
    assert re.search(r"Warpsmith.*Build [0-9a-f]{16,}", text, re.S)


def test_xla_finds_the_newest_ptx_version(warpsmith_ptxas):
    log = warpsmith_ptxas("--input-as-string", ".version 99.99", status=255).stderr
    assert log.startswith("ptxas application ptx input, line 1; fatal   : Unsupported .version 99.99")
    assert log.split("'")[1:-1] == ["9.5"]


@pytest.mark.parametrize(
    "line",
    [
        "-lineinfo -v --gpu-name=sm_90a IN -o OUT",
        "-lineinfo -suppress-debug-info --fmad=false --gpu-name=sm_90a IN -o OUT",
        "-g --opt-level 0 --gpu-name=sm_90a IN -o OUT",
        "IN -o OUT -arch=sm_90a --warn-on-spills -v -O0 --generate-line-info",
        "-m64 --fmad false -maxrregcount=32 --Ofast-compile=max -split-compile=2 -split-compile=2 IN -o OUT",
        "-m64 -O3 --gpu-name sm_90 --output-file OUT IN",
        "-arch sm_90 -O 2 -e saxpy -Werror -o=OUT IN",
        "-lineinfo -v --regAllocOptLevel=2 --gpu-name=sm_90a IN -o OUT",
        "--jobserver --cloning=no --preserve-relocs -uumn -abi=yes --sp-bounds-check -maxrregcount=0x20 IN -o OUT",
    ],
)
def test_takes_the_command_lines_of_clients(warpsmith_ptxas, saxpy, tmp_path, line):
    warpsmith_ptxas(
        *(str(saxpy) if word == "IN" else word.replace("OUT", "out") for word in line.split()), cwd=tmp_path
    )
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert b".text.saxpy" in (tmp_path / "out").read_bytes()


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("-arch=sm_99", "Value 'sm_99' is not defined for option 'gpu-name'"),
        ("-m32", "Value '32' is not defined for option 'machine'"),
        ("--fmad=maybe", "'maybe': expected true or false"),
        ("--maxrregcount=x", "Invalid value 'x' for option 'maxrregcount'"),
        ("--nonsense", "Unknown option '--nonsense'"),
        ("-o", "Argument expected after '-o'"),
        ("-dlcm=wt", "Value 'wt' is not defined for option 'def-load-cache'"),
        ("-maxntid=32,0", "Value '32,0' is not defined for option 'maxntid'"),
        ("-astoolspatch", "Option 'compile-as-tools-patch' is not implemented in Warpsmith"),
        ("--cubin-format=11", "Value '11' is not defined for option 'cubin-format'"),
    ],
)
def test_refuses_a_bad_flag(warpsmith_ptxas, saxpy, tmp_path, flag, message):
    assert warpsmith_ptxas(saxpy, flag, status=255, cwd=tmp_path).stderr == f"ptxas fatal   : {message}\n"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flags", "directive", "same_as"),
    [
        ("-maxntid=64,2", "", ".maxntid 64, 2"),
        ("-maxntid=64", ".maxntid 128", ".maxntid 128"),
        ("-maxntid=64 -maxrregcount=255", "", ""),
        ("-maxntid=64 -override-directive-values", ".maxntid 128", ".maxntid 64"),
        ("-maxrregcount=32 -override-directive-values", ".maxnreg 64", ".maxnreg 32"),
    ],
)
def test_flags_stand_in_for_directives(warpsmith_ptxas, tmp_path, flags, directive, same_as):
    kernel = ".version 8.0 .target sm_90 .address_size 64 .entry k() {} {{ ret; }}".format
    warpsmith_ptxas(*flags.split(), "-ias", kernel(directive), "-o", tmp_path / "flag")
    warpsmith_ptxas("-ias", kernel(same_as), "-o", tmp_path / "directive")
    assert (tmp_path / "flag").read_bytes() == (tmp_path / "directive").read_bytes()


def test_default_cache_operators_reach_plain_accesses(warpsmith_ptxas, saxpy, tmp_path):
    spelled = saxpy.read_text().replace("ld.global.f32", "ld.global.cg.f32").replace("st.global", "st.global.cs")
    warpsmith_ptxas("-dlcm=cg", "-dscm=cs", saxpy, "-o", tmp_path / "flag")
    warpsmith_ptxas("-ias", spelled, "-o", tmp_path / "spelled")
    warpsmith_ptxas(saxpy, "-o", tmp_path / "plain")
    assert (tmp_path / "flag").read_bytes() == (tmp_path / "spelled").read_bytes() != (tmp_path / "plain").read_bytes()


def test_forced_cache_operators_replace_all_but_ordered_accesses(warpsmith_ptxas, tmp_path):
    kernel = """.version 8.0 .target sm_90 .address_size 64 .entry k(.param .u64 p) {{ .reg .b64 a, b;
        ld.param.u64 a, [p]; ld.global.{}.u64 a, [a]; ld.volatile.global.u64 b, [a];
        st.global.{}.u64 [a], b; }}""".format
    warpsmith_ptxas("-flcm=cg", "-dlcm=cs", "-fscm=wt", "-ias", kernel("ca", "cs"), "-o", tmp_path / "flag")
    warpsmith_ptxas("-ias", kernel("cg", "wt"), "-o", tmp_path / "spelled")
    assert (tmp_path / "flag").read_bytes() == (tmp_path / "spelled").read_bytes()


def test_every_flag_that_ptxas_lists_is_known(warpsmith_ptxas, ptxas, program):
    releases = [ptxas, *map(program, other_releases.by_release("ptxas").values())]
    flags = {
        flag for each in releases for flag in re.findall(r"^--[\w-]+|(?<=\()-[\w-]+(?=\) *$)", each("-h").stdout, re.M)
    }
    assert len(flags) > 100
    assert [flag for flag in flags if "Unknown option" in warpsmith_ptxas(flag, status=None).stderr] == []


def test_options_files_nest(warpsmith_ptxas, saxpy, tmp_path):
    (tmp_path / "outer").write_bytes(b'\xef\xbb\xbf-o\t"a b"\r\n-optf inner')
    (tmp_path / "inner").write_text("-v")
    assert "Used" in warpsmith_ptxas("--options-file", "outer", saxpy, cwd=tmp_path).stderr
    assert (tmp_path / "a b").exists()
    (tmp_path / "inner").write_text("-optf inner")
    assert "Too many options files" in warpsmith_ptxas("-optf=inner", saxpy, status=255, cwd=tmp_path).stderr


def test_doubles_and_missing_checks_are_warned_of(warpsmith_ptxas):
    kernel = ".version 8.0 .target sm_90 .address_size 64 .entry k() { .reg .f64 d;\nadd.f64 d, d, d; }"
    log = warpsmith_ptxas("-warn-double-usage", "--sanitize=memcheck", "-ias", kernel, "-o", "/dev/null").stderr
    assert "line 2; warning : Program is doing double precision" in log and "'sanitize' adds no checks" in log


@pytest.mark.parametrize(("flags", "most"), [("-func-maxrregcount=40", 40), ("-maxrregcount=32", 32)])
def test_device_functions_keep_to_their_limit(warpsmith, warpsmith_ptxas, tmp_path, flags, most):
    loads = "".join(f"ld.volatile.global.u32 r{i}, [a];" for i in range(100))
    stores = "".join(f"st.volatile.global.u32 [a], r{i};" for i in range(100))
    text = f""".version 8.0 .target sm_90 .address_size 64
        .visible .func f(.param .b64 p) {{ .reg .b64 a; .reg .b32 r<100>;
          ld.param.b64 a, [p]; {loads}{stores} ret; }}"""
    warpsmith_ptxas("-c", flags, "-ias", text, cwd=tmp_path)
    assert most - 8 < int(re.search(r"\.registers (\d+)", warpsmith("disasm", tmp_path / "elf.o").stdout)[1]) <= most


def test_serialised_wgmma_is_no_warning(warpsmith_ptxas):
    mma = "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {r0, r1, r2, r3}, a, a, 1, 1, 1, 0, 0;"
    text = f""".version 8.0 .target sm_90a .address_size 64 .entry k(.param .u64 p) {{ .reg .f32 r<4>; .reg .b64 a;
        ld.param.u64 a, [p]; wgmma.fence.sync.aligned; {mma} st.global.f32 [a], r0; {mma}
        wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; st.global.f32 [a+4], r1; }}"""
    log = warpsmith_ptxas("-Werror", "-arch=sm_90a", "-ias", text, "-o", "/dev/null").stderr
    assert re.search(r"info +: Potential Performance Loss: wgmma instructions are serialized", log)


def test_verbose_report_has_ptxas_shape(warpsmith_ptxas, saxpy):
    assert re.fullmatch(
        r"ptxas info    : Compiling entry function 'saxpy' for 'sm_90a'\n"
        r"ptxas info    : Function properties for saxpy\n"
        r"    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"
        r"ptxas info    : Used \d+ registers, used 0 barriers\n",
        warpsmith_ptxas("-v", "-arch=sm_90a", saxpy, "-o", "/dev/null").stderr,
    )


def test_warnings_can_be_silenced_or_made_errors(warpsmith_ptxas, saxpy, tmp_path):
    line = (saxpy, "-maxrregcount=10", "-o", tmp_path / "out")
    assert "ptxas error   : For profile" in warpsmith_ptxas(*line, "-Werror", status=255).stderr
    assert not list(tmp_path.iterdir())
    assert warpsmith_ptxas(*line).stderr.startswith("ptxas warning : For profile")
    assert warpsmith_ptxas(*line, "-w").stderr == ""


def test_a_virtual_target_only_checks(warpsmith_ptxas, saxpy, tmp_path):
    warpsmith_ptxas("-arch=compute_90", saxpy, cwd=tmp_path)
    assert not list(tmp_path.iterdir())
    warpsmith_ptxas("-arch=compute_90", "-ias", saxpy.read_text().replace("mul.wide", "mul.tall"), status=255)


def test_bad_ptx_is_located_and_leaves_the_output_alone(warpsmith_ptxas, saxpy, tmp_path):
    (tmp_path / "in.ptx").write_text(saxpy.read_text().replace("offset, i, 4", "offset, j, 4"))
    (tmp_path / "out").write_text("old")
    log = warpsmith_ptxas("in.ptx", "-o", "out", status=255, cwd=tmp_path).stderr
    assert re.fullmatch(r"ptxas in.ptx, line 21; error   : .*'j'.*\nptxas fatal   : Ptx assembly aborted.*\n", log)
    assert (tmp_path / "out").read_text() == "old"


def test_never_replaces_its_input_and_says_why_it_cannot_write(warpsmith_ptxas, saxpy, tmp_path):
    (tmp_path / "in.ptx").write_text(saxpy.read_text())
    assert "would replace the input" in warpsmith_ptxas("in.ptx", "-o", "./in.ptx", status=255, cwd=tmp_path).stderr
    assert "No such file" in warpsmith_ptxas(saxpy, "-o", tmp_path / "absent" / "out", status=255).stderr
    assert "No space left" in warpsmith_ptxas(saxpy, "-o", "/dev/full", status=255).stderr


def test_writes_through_a_link(warpsmith_ptxas, saxpy, tmp_path):
    (tmp_path / "real").write_text("old")
    (tmp_path / "link").symlink_to("real")
    warpsmith_ptxas(saxpy, "-o", tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_bytes().startswith(b"\x7fELF")


def test_both_programs_give_the_same_cubin(warpsmith, warpsmith_ptxas, saxpy, tmp_path):
    warpsmith("compile", saxpy, cwd=tmp_path)
    warpsmith_ptxas("-arch=sm_90", "-", input=saxpy.read_text(), cwd=tmp_path)
    assert (tmp_path / "saxpy.cubin").read_bytes() == (tmp_path / "elf.o").read_bytes()
