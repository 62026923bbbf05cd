"""The benchmark's whole programs, at their tiny size: each is right on the stand-in, and the runner
notices one that is wrong, crashes or hangs."""

import json
import subprocess
from xml.etree import ElementTree

import pytest

import machine

RUNNER = machine.ROOT / "bench/programs.py"

# It spoils dgetrs as FAULT says: one element is off by 1% or NaN, or the program crashes or hangs.
BROKEN_LAPACK = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static int has(const char *fault) { return !strcmp(getenv("FAULT"), fault); }
static void fail(void) { _exit(3); }
void dgetrs_(char *trans, int *n, int *nrhs, double *a, int *lda, int *pivots, double *b, int *ldb,
             int *info)
{
    __typeof__(&dgetrs_) next = dlsym(RTLD_NEXT, "dgetrs_");
    next(trans, n, nrhs, a, lda, pivots, b, ldb, info);
    b[0] *= has("nan") ? NAN : has("inexact") ? 1.01 : 1;
    if (has("crash"))
        fail();
    if (has("crash_at_exit"))
        atexit(fail);
    if (has("hang"))
        pause();
}
"""


@pytest.fixture
def programs(run):
    """Runs bench/programs.py, and returns its result and its records by (contender, program)."""

    def start(*arguments, **variables):
        command = [*machine.python(module="sklearn"), RUNNER, "-o", "programs.json", *arguments]
        command += ["--size=tiny", "--threads=1", "--no-warm-up"]
        variables["LIFTBLAS_BUILD"] = machine.BUILD
        result = run(command, via="plain", gpu="standin", observe=False, check=False, **variables)
        output = run.cwd / "programs.json"
        assert output.exists(), result.stderr
        records = json.loads(output.read_text())["results"]
        return result, {(record["contender"], record["case"]): record for record in records}

    machine.octave()
    machine.rscript()
    return start


@pytest.fixture(scope="module")
def broken_lapack(tmp_path_factory):
    library = tmp_path_factory.mktemp("broken") / "broken.so"
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(command, input=BROKEN_LAPACK, text=True, check=True)
    return library


@pytest.mark.parametrize("host", ["python", "octave", "r"])
def test_every_program_is_right_on_the_stand_in(programs, host):
    result, records = programs(host, "--variant=card:min_size=24,log=trace", "-c", "card")
    assert result.returncode == 0, result.stdout
    assert len(records) == 12
    assert all(record["ok"] and record["checks"] for record in records.values())
    assert [record["warning"] for record in records.values() if "warning" in record] == []
    assert sum(record.get("gpu_ms", 0) > 0 for record in records.values()) >= 8


def test_the_gain_is_split_between_the_launcher_and_the_gpu(programs, run):
    result, records = programs("-k", "r.kriging|r.pca", "-c", "cpu,route-cpu,lift")
    plain, launched, lifted = (
        records[name, "r.kriging"]["ms"] * records[name, "r.pca"]["ms"]
        for name in ("cpu", "route-cpu", "lift")
    )
    means = result.stdout.partition("geometric mean")[2].split()[:3]
    expected = [(plain / launched) ** 0.5, (launched / lifted) ** 0.5, (plain / lifted) ** 0.5]
    assert list(map(float, means)) == pytest.approx(expected, abs=0.006)
    chart = ElementTree.parse(run.cwd / "programs.svg")
    assert {f"R: {means[2]} in the geometric mean", "kriging"} <= set(chart.getroot().itertext())


def test_liftblas_is_timed_with_its_defaults_and_counted_in_another_run(programs, run):
    python, seen = run.cwd / "python", run.cwd / "settings"
    python.write_text(
        f"#!/bin/sh\nenv | grep ^LIFTBLAS_ | sort | xargs >> '{seen}'\n"
        f"exec '{machine.PIP_PYTHON}' \"$@\"\n"
    )
    python.chmod(0o755)
    arguments = ["-k", "python.kalman", "-c", "lift", "--calls", "--python=./python"]
    result, records = programs(*arguments, route="gpu")
    assert result.returncode == 0, result.stdout

    *_, timed, counted = seen.read_text().splitlines()
    assert "LIFTBLAS_CONFIG=/dev/null" in timed
    assert not any(name in timed for name in ("KEEP", "ROUTE", "REPORT"))
    assert "LIFTBLAS_REPORT_FILE=" in counted
    calls = records["lift+report", "python.kalman_filter"]
    assert calls["gpu_seconds"] == 0 < calls["cpu_seconds"] < calls["ms"] / 1e3


@pytest.mark.parametrize(
    ("fault", "contender", "status", "said"),
    [
        ("inexact", "cpu", 1, "in residual, for a limit of 1e-09"),
        ("nan", "cpu", 1, "WRONG result, error NaN"),
        ("crash", "cpu", 1, "cpu: exit 3"),
        ("crash_at_exit", "cpu", 1, "cpu: exit 3 after its result"),
        ("hang", "cpu", 0, "late"),
        ("hang", "lift", 1, "lift: over 1 s"),
    ],
)
def test_a_fault_is_noticed(programs, broken_lapack, fault, contender, status, said):
    limit = 1 if fault == "hang" else 60
    arguments = ["-k", "octave.kriging", "-c", contender, f"--timeout={limit}"]
    result, _ = programs(*arguments, LD_PRELOAD=broken_lapack, FAULT=fault)
    assert (result.returncode, said in result.stdout) == (status, True), result.stdout
