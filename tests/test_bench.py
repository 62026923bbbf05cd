"""The benchmark, at toy sizes: it runs, says where calls went, and catches a wrong result."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import machine

BENCH = machine.ROOT / "bench"
DRIVER = machine.BUILD / "bench/driver"

# Each routine is right but for one element, which is off by 1%. A product with k = 13 crashes.
BROKEN_BLAS = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
void dgemm_(char *ta, char *tb, int *m, int *n, int *k, double *alpha, double *a, int *lda,
            double *b, int *ldb, double *beta, double *c, int *ldc)
{
    if (*k == 13)
        abort();
    NEXT(dgemm_)(ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    c[*m - 1 + (*n - 1) * *ldc] *= 1.01;
}
void spotrf_(char *uplo, int *n, float *a, int *lda, int *info)
{
    NEXT(spotrf_)(uplo, n, a, lda, info);
    a[*n - 1 + (*n - 1) * *lda] *= 1.01f;
}
void dlauum_(char *uplo, int *n, double *a, int *lda, int *info)
{
    NEXT(dlauum_)(uplo, n, a, lda, info);
    a[0] *= 1.01;
}
"""


@pytest.fixture(autouse=True)
def built():
    if not DRIVER.exists():
        machine.missing(DRIVER)
    if machine.sanitizer_runtimes():
        pytest.skip("the benchmark is no part of the library")


@pytest.fixture
def bench(run):
    """Runs bench/run.py, and returns its result and its records by (contender, case)."""

    def start(*arguments, **variables):
        output = run.cwd / "results.json"
        command = [sys.executable, BENCH / "run.py", "-o", output, "--threads", 1, *arguments]
        result = run(command, via="plain", gpu="standin", observe=False, check=False, **variables)
        records = json.loads(output.read_text())["results"] if output.exists() else []
        return result, {(record["contender"], record["case"]): record for record in records}

    return start


@pytest.fixture
def broken_blas(tmp_path):
    library = tmp_path / "broken.so"
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(command, input=BROKEN_BLAS, text=True, check=True)
    return library


def test_level3_is_timed_checked_and_offloaded(bench):
    result, records = bench(
        *("gemm", "level3", "--scale", 100, "-k", "^.(?!gemmt)", "-c", "cpu,resident"),
        *("--variant", "forced:route=gpu,tile=32"),
    )
    assert result.returncode == 0, result.stdout
    assert {contender for contender, _ in records} == {"cpu", "resident", "forced"}
    for (contender, case), record in records.items():
        assert record["ok"] and record["ms"] > 0
        assert record.get("route", "").startswith("gpu route") == (contender == "forced")
        assert case in result.stdout
    # A triangle of A up, and B up and down.
    assert records["resident", "dtrsm:n=20"]["bytes"] == 8 * (20 * 21 / 2 + 2 * 20 * 20)


def test_lapack_is_offloaded_and_set_against_its_floor(bench):
    result, records = bench(
        *("lapack", "--scale", 25, "-k", "getrf|gesv:|geqrf|syevd|dgesdd|geev:", "-c", "resident"),
        *("--variant", "forced:route=gpu"),
    )
    assert result.returncode == 0, result.stdout
    assert "floor" in result.stdout.partition("== lapack")[2]
    for (contender, _), record in records.items():
        assert record["ok"]
        assert record.get("route", "").startswith("gpu route") == (contender == "forced")


def test_every_routine_passes_its_check_on_the_cpu(bench, run):
    listed, _ = bench("routing", "--list", "--count", 600, "--scale", 100)
    result = run([DRIVER], stdin=listed.stdout.replace("\n", ",once=0\n"), via="plain")
    answers = [json.loads(line) for line in result.stdout.splitlines()]
    assert len(answers) == 600
    assert all(answer.get("ok") or "gemmt" in answer["routine"] for answer in answers)


def test_routing_judges_both_goals_tuned_and_not(bench):
    result, records = bench("routing", "--count", 6, "--scale", 50, "-k", "^.(?!gemmt)")
    assert result.returncode == 0, result.stdout
    for auto in ("auto", "auto-tuned"):
        assert f"\n{auto}: goal " in result.stdout
        assert {r["reps"] for (name, _), r in records.items() if name == auto} == {1}


def test_the_routing_table_counts_time_lost_and_slower_calls(bench, run):
    """Each case has the CPU's time, the GPU's, and the side that auto chose."""
    cases = [(10, 5, "gpu"), (10, 8, "cpu"), (2, 3, "gpu"), (0.2, 0.4, "gpu"), (10, 12, "gpu")]
    records = [
        {"suite": "routing", "case": f"dgemm:n={n}", "contender": name, "ok": True, "ms": ms}
        | {"routine": "dgemm", "routes": {f"dgemm {side} why": 1}, "route": f"{side} why"}
        for n, (cpu, gpu, chosen) in enumerate(cases)
        for name, ms, side in [
            ("route-cpu", cpu, "cpu"),
            ("route-gpu", gpu, "gpu"),
            ("auto", 99, chosen),
        ]
    ]
    hardware = {"gpus": [], "cpu": "", "blas_threads": 1, "openblas_kernels": {}}
    stored = run.cwd / "stored.json"
    stored.write_text(json.dumps({"hardware": hardware, "results": records}))
    verdict = "auto: goal MISSED: 5 calls take 30.4 ms, 1.206 times the better sides; 1 slower"
    assert verdict in bench("--reuse", stored)[0].stdout


def test_a_wrong_result_is_caught(bench, broken_blas):
    cases = ["dgemm:n=90", "spotrf:n=90", "sgemm:n=90"]
    result, records = bench(*cases, "-c", "cpu", LD_PRELOAD=broken_blas)
    assert result.returncode == 1
    assert [records["cpu", case]["ok"] for case in cases] == [False, False, True]
    assert "WRONG" in result.stdout


def test_a_crash_costs_only_its_own_case(bench, broken_blas):
    result, records = bench("dgemm:n=13", "sgemm:n=13", "-c", "cpu", LD_PRELOAD=broken_blas)
    assert result.returncode == 1
    assert "failed" in records["cpu", "dgemm:n=13"]
    assert records["cpu", "sgemm:n=13"]["ok"]


def test_a_large_call_that_stays_on_the_cpu_is_a_fault(bench):
    only = ("gemm", "-k", "^sgemm:n=1024$", "-c", "lift")
    result, records = bench(*only, "--variant", "kept:route=gpu,route.sgemm=cpu")
    assert result.returncode == 1
    assert "kept: not offloaded: cpu route" in result.stdout
    assert records["lift", "sgemm:n=1024"]["routes"].keys() == {"sgemm gpu faster"}


def test_a_slow_case_is_left_out(bench):
    _, records = bench("dgemm:n=50000", "-c", "cpu")
    assert "skipped" in records["cpu", "dgemm:n=50000"]


@pytest.mark.parametrize("host", ["octave", "r", "numpy"])
def test_each_workload_of_a_host_passes_its_check(bench, host):
    {"octave": machine.octave, "r": machine.rscript, "numpy": machine.python}[host]()
    result, records = bench(
        *(
            "hosts",
            "workloads",
            "linpack",
            "--scale",
            100,
            "-k",
            rf"^{host}\.(?!.*cold)",
            "-c",
            "cpu",
        ),
        *("--python", machine.PIP_PYTHON),
    )
    assert result.returncode == 0, result.stdout
    assert len(records) >= 8 and all(record["ok"] for record in records.values())


def test_the_chart_shows_the_measured_time(bench, run):
    _, records = bench("dgemm:n=640", "--scale", 10, "-c", "cpu,lift")
    run([sys.executable, BENCH / "chart.py", "results.json", "-k", "", "-o", "c.svg"], via="plain")
    words = "".join(ElementTree.parse(run.cwd / "c.svg").getroot().itertext())
    assert f"{records['lift', 'dgemm:n=64']['ms']:.3g} ms" in words
    assert (run.cwd / "results.cases.svg").read_text() == (run.cwd / "c.svg").read_text()


@pytest.mark.parametrize("case", ["dfoo:n=8", "dgemm", "dgemm:n=8,size=3", "dgemm:n=8,uplo=X"])
def test_a_bad_case_is_refused(run, case):
    result = run([DRIVER, case], via="plain", check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert case.partition(":")[0] in result.stderr


def test_a_routine_that_the_driver_does_not_describe_is_timed_and_checked(bench, broken_blas):
    cases = ["zlauum:n=90,uplo=U", "dlauum:n=90"]
    _, records = bench(*cases, "-c", "cpu", "--variant", "forced:route=gpu")
    assert all(record["ok"] and record["ms"] > 0 for record in records.values())
    assert records["forced", cases[0]]["route"].startswith("gpu route")

    _, records = bench(*cases, "-c", "cpu", LD_PRELOAD=broken_blas)
    assert [records["cpu", case]["ok"] for case in cases] == [True, False]


@pytest.mark.parametrize(
    ("words", "rows"),
    [
        (["callers.py", "grid", "-k", "200 4 p", "--seconds=0.02", "--cpu-seconds=0.02"], 5),
        (["kept.py", "--scale=20", "solvers", "changes"], 11),
    ],
)
def test_whole_programs_are_timed_and_agree(run, words, rows):
    command = [*machine.python(module="sklearn"), BENCH / words[0], *words[1:]]
    result = run(command, via="plain", gpu="standin", observe=False)
    assert len(result.stdout.strip().splitlines()) == 1 + rows
