"""NVIDIA's memory checker on the library's own copies and kernels, and on its use of cuBLAS and
cuSOLVER."""

import pytest

import lapack
import machine

pytestmark = pytest.mark.real_gpu


def checked(run, tool, command, **options):
    checker = [machine.host("compute-sanitizer"), f"--tool={tool}", "--error-exitcode=9"]
    result = run([*checker, "--report-api-errors=no", *command], timeout=300, **options)
    assert "SUMMARY: 0 " in result.stdout, result.stdout[-2000:]
    assert result.warnings == []
    assert result.total("gpu_calls") > 0
    return result


@pytest.mark.parametrize(
    ("letter", "settings"),
    [
        ("s", {"tensor_cores": "always"}),
        ("c", {"tensor_cores": "always", "tile": 32}),
        ("d", {"tile": 32, "gpus": "0,0"}),
        ("z", {}),
    ],
)
def test_level3(run, letter, settings):
    command = [machine.BUILD / "tests/blackbox/level3", "apart", letter, 0, 48, 1]
    checked(run, "memcheck", command, route="gpu", **settings)


@pytest.mark.parametrize("tool", ["racecheck", "synccheck"])
def test_the_kernels_share_memory_safely(run, tool):
    call = [machine.BUILD / "tests/blackbox/level3_call", "chemm", "LUNNN", 150, 90, 0, 1]
    result = checked(run, tool, call, route="gpu", tensor_cores="always")
    assert "bf16x6" in result.calls("chemm", "gpu")[0].extra


@pytest.mark.parametrize("letter", "dc")
def test_lapack(run, letter):
    cases = [f"{letter}:{family}:plain:40:0" for family in lapack.FAMILIES]
    command = [*machine.script("lapack_residuals.py"), 32, *cases]
    checked(run, "memcheck", command, log_file=run.home / "trace", **lapack.forced())
