"""`warpsmith audit`, on a driver that runs kernels on the emulator: see tune/driver.cpp."""

import json
import os
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent / "audit"
KERNELS = HERE / "kernels.ptx"
PROGRAM = [sys.executable, HERE / "program.py"]


class Audit:
    """Runs the program under `audit` and by itself."""

    def __init__(self, warpsmith, program, folder):
        self.warpsmith, self.program, self.folder = warpsmith, program, folder

    def __call__(self, *kernels, module=KERNELS, options=(), status=0, **steering):
        command = [*PROGRAM, module, *kernels]
        report = self.folder / "report.json"
        done = self.warpsmith(
            "audit", "--json", report, "--rounds", 2, *options, "--", *command, status=status, env=os.environ | steering
        )
        self.table, self.report = done.stderr, json.loads(report.read_text())
        self.rows = {row["kernel"]: row for row in self.report["kernels"]}
        self.undisturbed = done.stdout == self.program(command[0])(*command[1:]).stdout
        return {name: row["verdict"] for name, row in self.rows.items()}

    def plant(self, old, new, **steering):
        """Gives the options under which our code has a piece of its text replaced."""
        code = self.folder / "code"
        self("idles", options=["--dump", code], **steering)
        (sass,) = code.glob("*.sass")
        assert old in sass.read_text()
        sass.write_text(sass.read_text().replace(old, new))
        return ["--override", code]


@pytest.fixture
def audit(warpsmith, program, build_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(build_folder / "tests" / "emulated-driver"))
    monkeypatch.setenv("WARPSMITH_CACHE_DIR", str(tmp_path / "cache"))
    return Audit(warpsmith, program, tmp_path)


def test_right_code_is_the_same_and_each_launch_happens_once(audit):
    kernels = ["bump", "chase", "with_variables", "prints"]
    assert audit(*kernels, *kernels, *kernels, "idles") == dict.fromkeys(kernels, "same") | {"idles": "wrote nothing"}
    assert audit.undisturbed
    assert audit.table.startswith(" share")
    assert "5 kernels: 4 same, 1 wrote nothing." in audit.table


def test_a_gpu_that_is_not_qualified_is_audited_too(audit):
    assert audit("bump", SM="86") == {"bump": "same"}
    assert audit("bump", options=audit.plant("0x111", "0x999", SM="86"), status=1, SM="86") == {"bump": "different"}


@pytest.mark.parametrize(
    ("constant", "kernel", "detail"),
    [
        ("0x111", "bump", "argument 0 points at its byte 0), from byte 0: 32 of 64 words differ"),
        ("0x222", "chase", "in an allocation of 256 bytes, from byte 0"),
        ("0x333", "with_variables", "in the variable 'total'"),
        ("0x444", "prints", "it prints other lines"),
    ],
)
def test_a_planted_miscompile_is_named_and_does_not_reach_the_program(audit, constant, kernel, detail):
    kernels = ["bump", "chase", "with_variables", "prints"]
    found = audit(*kernels, *kernels, options=audit.plant(constant, "0x999"), status=1)
    assert found == dict.fromkeys(kernels, "same") | {kernel: "different"}
    assert detail in audit.rows[kernel]["detail"]
    assert f"different: {kernel}: " in audit.table
    assert audit.undisturbed


def test_a_read_of_an_unset_register_is_named_as_a_cause(audit):
    options = audit.plant("0x888", "0x999")
    assert audit("reads_unset", options=options, status=1) == {"reads_unset": "different"}
    assert "of its PTX '%unset' is read" in audit.table
    audit("bump", options=audit.plant("0x111", "0x999"), status=1)
    assert "undefined" not in audit.table


def test_a_kernel_that_varies_is_excused_only_where_it_does(audit):
    assert audit("hinted", VARY="LTC128B") == {"hinted": "varies"}
    assert audit("hinted", options=audit.plant("0x555", "0x999"), status=1, VARY="LTC128B") == {"hinted": "different"}


@pytest.mark.parametrize(
    ("kernel", "old", "new", "steering", "verdict"),
    [
        ("sums", "0x40100777", "0x40100778", {}, "varies"),
        ("sums", "0x40100777", "0x40900777", {}, "different"),
        ("sums", "0x40200777", "0x40200778", {"VARY": "LTC128B"}, "varies"),
        ("sums", "0x40200777", "0x40a00777", {"VARY": "LTC128B"}, "different"),
        ("sums", "0x40100777", "0x40100778", {"VARY": "LTC128B"}, "different"),
        ("sums_integers", "0x40300777", "0x40300778", {}, "different"),
    ],
)
def test_only_atomic_float_sums_may_round_otherwise_where_nvidia_repeats(audit, kernel, old, new, steering, verdict):
    status = int(verdict == "different")
    assert audit(kernel, options=audit.plant(old, new), status=status, **steering) == {kernel: verdict}
    assert ("another order of its atomic sums" in audit.table) == (verdict == "varies")


def test_a_difference_must_recur_only_in_a_kernel_with_atomic_float_sums(audit):
    options = audit.plant("LTC128B", "LTC256B")
    assert audit("sums", options=options, RARE="LTC256B") == {"sums": "varies"}
    assert "8 of 8 more runs did not show: in an allocation" in audit.table
    assert audit.undisturbed
    assert audit("sums", options=options, status=1, WRONG="LTC256B") == {"sums": "different"}
    assert audit("hinted", options=options, status=1, RARE="LTC256B") == {"hinted": "different"}


@pytest.mark.parametrize(("failure", "detail"), [("FAULT", "CUDA error 700"), ("HANG", "does not end")])
def test_a_failure_in_the_sandbox_costs_the_program_nothing(audit, failure, detail):
    options = [*audit.plant("LTC128B", "LTC256B"), "--timeout", 0.2]
    found = audit("hinted", "bump", "chase", "hinted", options=options, status=1, **{failure: "LTC256B"})
    assert found == {"hinted": "fault", "bump": "same", "chase": "same"}
    assert detail in audit.rows["hinted"]["detail"]
    assert audit.report["status"] == 0
    assert audit.undisturbed


@pytest.mark.parametrize("failure", ["FAULT", "HANG"])
def test_a_failure_in_the_program_is_named(audit, failure):
    options = [*audit.plant("LTC128B", "LTC256B"), "--timeout", 0.2, "--in-place"]
    assert audit("bump", "hinted", options=options, status=1, **{failure: "LTC256B"}) == {
        "bump": "same",
        "hinted": "fault",
    }
    assert "--skip" in audit.rows["hinted"]["detail"]


def test_with_function_pointers_only_agreement_counts(audit):
    assert audit("calls_from_table") == {"calls_from_table": "same"}
    assert audit("calls_from_table", options=audit.plant("0x666", "0x999")) == {"calls_from_table": "skipped"}
    assert audit.undisturbed


def test_a_fault_in_nvidias_code_is_not_ours(audit):
    assert audit("hinted", status=1, FAULT="LTC128B") == {"hinted": "skipped"}
    assert "NVIDIA's code faults" in audit.table


def test_the_kernels_of_a_graph_are_audited_in_its_order(audit):
    found = audit("[", "bump", "prints", "chase", "]", options=audit.plant("0x222", "0x999"), status=1)
    assert found == {"bump": "same", "prints": "same", "chase": "different"}
    assert [row["launches"] for row in audit.rows.values()] == [3, 3, 3]
    assert audit.undisturbed


def test_a_cubin_that_was_built_under_an_earlier_audit(audit, warpsmith, ptxas, tmp_path):
    warpsmith("audit", "--", ptxas.path, "-arch=sm_90", KERNELS, "-o", tmp_path / "k.cubin")
    assert audit("bump", "with_variables", module=tmp_path / "k.cubin") == {"bump": "same", "with_variables": "same"}


@pytest.mark.parametrize(
    ("steps", "cubin"),
    [
        ("nvrtc(source, '-arch=sm_90', '-no-cache')", "out.cubin"),
        ("nvrtc(source, '-arch=compute_90', '-no-cache'); nvjitlink(['out.ptx'], '-arch=sm_90')", "linked"),
        ("nvrtc(source, '-arch=sm_90', '-dlto'); nvjitlink(['out.ltoir'], '-arch=sm_90', '-lto')", "linked"),
    ],
)
def test_a_cubin_from_nvidias_libraries(audit, warpsmith, toolkit, tmp_path, steps, cubin):
    source = 'extern "C" __global__ void scale(int* x, int*) { x[threadIdx.x] += 3; }'
    code = f"from client import *; source = {source!r}; {steps}"
    environment = os.environ | {"PYTHONPATH": str(HERE.with_name("exec"))}
    warpsmith("audit", "--", sys.executable, "-Bc", code, cwd=tmp_path, env=environment)
    assert audit("scale", module=tmp_path / cubin) == {"scale": "same"}


def test_a_differing_launch_is_saved_with_nvidias_results(audit, warpsmith, tmp_path):
    audit("bump", "bump", options=[*audit.plant("0x111", "0x999"), "--save", tmp_path / "saved"], status=1)
    assert audit.undisturbed
    assert "1 passed, 0 failed" in warpsmith("replay", tmp_path / "saved", "--on", "cpu").stdout


def test_the_table_is_ordered_by_share_of_time(audit):
    audit("chase", *["bump"] * 40)
    assert [(row["kernel"], row["launches"]) for row in audit.rows.values()] == [("bump", 40), ("chase", 1)]
    assert audit.rows["bump"]["share"] == pytest.approx(40 / 41, abs=0.01)
    assert audit.rows["bump"]["speedup"] == 1


def test_the_first_launches_and_new_shapes_are_audited(audit):
    audit("bump", "bump", "bump*2", "bump*3", options=["--launches", 1])
    assert [finding["grid"][0] for finding in audit.rows["bump"]["findings"]] == [1, 2]


def test_a_refusal_is_a_row(audit, tmp_path):
    options = audit.plant("EXIT", "LEAVE")
    assert audit("bump", options=options) == {"bump": "refused"}
    assert "LEAVE" in audit.rows["bump"]["detail"]
    assert audit.undisturbed


@pytest.mark.parametrize(
    ("kernels", "options", "steering", "reason"),
    [
        (["calls_from_table"], ["--in-place"], {}, "function pointers"),
        (["allocates", "bump"], [], {}, "malloc on the device"),
        (["bump"], ["--skip", "bum"], {}, "not chosen"),
        (["bump"], [], {"FREE": "0"}, "no room"),
    ],
)
def test_it_says_what_it_skipped(audit, kernels, options, steering, reason):
    assert audit(*kernels, options=options, **steering) == dict.fromkeys(kernels, "skipped")
    assert all(reason in row["detail"] for row in audit.rows.values())
    assert reason in audit.table
    assert audit.undisturbed


def test_a_cubin_has_no_ptx_to_audit(audit, warpsmith, tmp_path):
    warpsmith("compile", KERNELS, "-o", tmp_path / "k.cubin")
    assert audit("bump", module=tmp_path / "k.cubin") == {"bump": "skipped"}
    assert "no PTX" in audit.table


def test_the_programs_status_is_passed_on(warpsmith):
    assert "launched no kernel" in warpsmith("audit", "--", "sh", "-c", "exit 7", status=7).stderr


@pytest.mark.parametrize("option", ["--launches", "--rounds", "--timeout"])
def test_zero_is_refused(warpsmith, option):
    assert f"{option} takes" in warpsmith("audit", option, 0, "--", "true", status=1).stderr
