"""What else in a process changes CUDA under liftblas: resets, captures and NVIDIA's variables."""

import json
import shlex
import subprocess

import pytest

import lapack
import machine

TF32 = "NVIDIA_TF32_OVERRIDE"
EMULATE = "CUBLAS_EMULATE_DOUBLE_PRECISION"
BITS = "CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT"


@pytest.mark.parametrize("action", ["reset", "capture"])
def test_a_program_that_resets_the_card_or_captures_a_graph(run, action):
    result = run([machine.CLIENTS / "own_context", action], route="gpu", gpu="standin")
    assert ([call.where for call in result.trace], result.warnings) == (["gpu"] * 4, [])


@pytest.mark.parametrize(
    ("variables", "culprit", "refused"),
    [
        ({TF32: 1}, TF32, "sc"),
        ({EMULATE: 1, BITS: 20}, BITS, "dz"),
        ({TF32: 0, BITS: 20}, None, ""),
        ({EMULATE: 1}, None, ""),
    ],
    ids=["tf32", "fixed bits", "both off", "exact emulation"],
)
def test_a_precision_that_cublas_would_lower_stays_on_the_cpu(run, variables, culprit, refused):
    cases = [f"{letter}:lu:plain:40:0" for letter in "sdcz"]
    result = lapack.run_script(
        run, "lapack_residuals.py", 32, *cases, EXCUSED="precision", **variables
    )
    warnings = result.stdout.splitlines()
    assert [culprit in line for line in warnings] == [True] * bool(refused), warnings
    for letter in "sdcz":
        assert (result.total("gpu_calls", letter + "gesv") == 0) == (letter in refused)
        assert (result.reasons(letter + "gesv")["precision"] > 0) == (letter in refused)


def test_a_driver_that_refuses_the_kernels(run):
    """One older than the compiler does. Products then take cuBLAS's own ways."""
    result = run(
        [machine.BUILD / "tests/blackbox/level3", "apart", "s", 0, 20, 1],
        route="gpu",
        tensor_cores="always",
        STANDIN_FAIL=1,
        STANDIN_FAIL_IN="cuModuleLoadData",
    )
    assert result.standin[0]["failures"] == 1 and not result.warnings
    result.assert_offloaded("sgemm", "ssymm")


OLD_HEADER = """
#define cusolverDnXgeev hidden_geev
#define cusolverDnXgeev_bufferSize hidden_geev_size
#include_next <cusolverDn.h>
#undef cusolverDnXgeev
#undef cusolverDnXgeev_bufferSize
#undef CUSOLVER_VERSION
#define CUSOLVER_VERSION 11400
"""


def test_a_build_against_headers_without_geev_has_the_same_code(tmp_path):
    """So it uses geev wherever the cuSOLVER that it finds has it."""
    commands = json.loads((machine.BUILD / "compile_commands.json").read_text())
    [entry] = [entry for entry in commands if entry["file"].endswith("src/cuda/solver.c")]
    command = shlex.split(entry["command"])
    command[command.index("-o") + 1] = "-"
    (tmp_path / "cusolverDn.h").write_text(OLD_HEADER)
    old, new = (
        subprocess.check_output([*command, "-S", "-g0", *flags], cwd=entry["directory"], text=True)
        for flags in ([f"-I{tmp_path}"], [])
    )
    assert old == new
