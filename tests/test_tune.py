"""`liftblas tune`, and what the library does with a profile."""

import contextlib
import os
import re
import subprocess
from pathlib import Path

import pytest

import machine
from harness import Runner

FIXTURE = (machine.ROOT / "tests/fixtures/profile/format1.profile").read_text()
ONE_THREAD = {"OPENBLAS_NUM_THREADS": 1, "gpu": "standin"}


def tune(run, *flags, **options):
    return run(["tune", *flags], via="launcher", observe=False, **options)


def profile_path(run, **options):
    said = run(["doctor"], via="launcher", gpu="none", check=False, **options).stdout
    return Path(re.search(r" (/\S+\.profile)", said)[1])


def install(run, edit=lambda text: text):
    """Stores the fixture as this machine's profile, after an edit."""
    path = profile_path(run)
    path.parent.mkdir(parents=True)
    path.write_text(edit(re.sub(r"machine = .*", f"machine = {path.stem}", FIXTURE)))
    return path


def setting(key, value):
    return lambda text: re.sub(rf"(?m)^{key} = .*", f"{key} = {value}", text)


def crossovers(output):
    """{"dgemm": "256", ...}"""
    table = output.partition("wins from n =")[2].partition("one gemm")[0].splitlines()[1:]
    return {
        letter + name: cell
        for name, *cells in map(str.split, table)
        for letter, cell in zip("sdcz", cells, strict=True)
        if cell != "-"
    }


def route(run, n, **options):
    [call] = run(machine.multiply(n, n, n), **options).trace
    return call.reason


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    """Against the reference BLAS, which even the stand-in beats."""
    run = Runner(tmp_path_factory.mktemp("tuned"))
    reference = machine.system_file("blas/libblas.so.3")
    # These must neither reach the table nor leave a report.
    noise = {"route_dgemm": "cpu", "min_size": 5000, "tile": 16, "report": "on"}
    return run, reference, tune(run, "--cpu-blas", reference, **noise)


def test_tune_stores_one_profile_that_doctor_accepts(tuned):
    run, reference, result = tuned
    [path] = run.home.glob(".cache/liftblas/*.profile")
    assert f"Stored in {path}\n" in result.stdout
    assert f"CPU BLAS: {reference}\n" in result.stdout
    assert "blas_vector_bytes = 0\n" in path.read_text()
    assert re.search(f"profile +{path}\n", run(["doctor"], via="launcher").stdout)


def test_tune_tries_both_schemes_and_stores_the_results(tuned):
    run, _, result = tuned
    pattern = r"  (\w+): ([\d.]+) times .* self-test passed, so it is (.*)"
    shown = re.findall(pattern, result.stdout)
    assert [scheme for scheme, _, _ in shown] == ["bf16x6", "int8"]
    for scheme, speedup, verdict in shown:
        [path] = run.home.glob(f".cache/liftblas/*.{scheme}")
        assert f"speed_percent = {round(100 * float(speedup))}\n" in path.read_text()
        assert verdict == ("used" if float(speedup) >= 1.25 else "not used")
    percent = max(round(100 * float(shown[1][1])), 100)
    assert f"emulation_percent = {percent}\n" in profile_path(run).read_text()


def test_the_lapack_of_another_library_is_not_timed(tuned):
    """cpu_blas has no LAPACK, and the system's is OpenBLAS."""
    assert "phases = 0\n" in profile_path(tuned[0]).read_text()


def test_progress_is_plain_lines_without_a_terminal(tuned):
    result = tuned[2]
    assert re.fullmatch(r"(measuring [ -~]+\n){17,}", result.stderr)
    assert result.warnings == []


def test_every_routine_and_precision_has_a_crossover(tuned):
    tables = [
        machine.ROOT / "src/abi" / name for name in ("level3.txt", "lapack.txt", "linpack.txt")
    ]
    rows = re.findall(r"(?m)^(\w+) +([sdcz]+) ", "".join(map(Path.read_text, tables)))
    found = crossovers(tuned[2].stdout)
    assert set(found) == {letter + name for name, letters in rows for letter in letters}
    assert all(re.fullmatch(r"\d+|never", cell) for cell in found.values())


def test_the_library_turns_to_the_gpu_at_the_printed_size(tuned):
    run, reference, result = tuned
    n = int(crossovers(result.stdout)["dgemm"])
    assert route(run, n, cpu_blas=reference, warm="on") == "faster"
    assert route(run, n - 8, cpu_blas=reference, warm="on") in ("small", "slower")


def test_matrix_vector_products_are_explained_with_the_stored_rates(tuned):
    run, _, result = tuned
    text = profile_path(run).read_text()
    stored = re.search(r"all_bytes_s = (\d+).*?link_bytes_s = (\d+)", text, re.DOTALL).groups()
    shown = re.findall(r"\(([\d.]+) GB/s\)", result.stdout.partition("Matrix-vector")[2])
    assert list(map(float, shown)) == pytest.approx([int(rate) / 1e9 for rate in stored], abs=0.06)


def test_on_a_terminal_with_a_card_hidden_and_cusolver_broken(run):
    path = install(run)
    master, slave = os.openpty()
    env = run.environment(via="launcher", STANDIN_FAIL=1, STANDIN_FAIL_IN="cusolverDnCreate")
    command = [machine.LAUNCHER, "tune", "--gpus=0,0"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=slave) as process:
        os.close(slave)
        progress = b""
        with os.fdopen(master, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
            while chunk := terminal.read(4096):
                progress += chunk
        output = process.communicate()[0].decode()
    assert process.returncode == 0

    bars = [len(bar) for bar in re.findall(rb"\[(#*) +\] ", progress)]
    assert (len(bars), bars) == (17, sorted(bars))
    assert b"\n" not in progress
    assert progress.endswith(b"\r\033[K")
    assert crossovers(output)["dgetrf"] == "no_gpu"
    text = path.read_text()
    assert re.findall(r"card = (.*)", text) == ["Stand-in", "Gaming-Card-9.0"]
    assert "dgemm_flops = 56000000000000" not in text
    assert "format = 3\n" in text
    assert {"lu", "cholesky", "qr", "tridiagonal", "schur"} <= set(
        re.findall(r"phase = (.*)", text)
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"gpu": "none"}, "without a working GPU"),
        ({"STANDIN_DRIVER": 11080}, "too old"),
        ({"STANDIN_FAIL": 3, "STANDIN_FAIL_IN": "gemm", "STANDIN_FAIL_MODE": "sticky"}, "ECC"),
        ({"cpu_blas": "libm.so.6"}, "no dgemm"),
        ({"HOME": None, "XDG_CACHE_HOME": None}, "XDG_CACHE_HOME"),
    ],
    ids=["no GPU", "old driver", "lost card", "bad cpu_blas", "no home"],
)
def test_a_tune_that_fails_says_why_and_keeps_the_old_profile(run, options, cause):
    path = install(run)
    before = path.read_text()
    result = tune(run, check=False, **options)
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr.splitlines()[-1]
    assert [file.read_text() for file in path.parent.glob("*.profile*")] == [before]


def test_the_place_ignores_visible_cards_and_affinity(run):
    path = profile_path(run)
    assert path.parent == run.home / ".cache/liftblas"
    assert profile_path(run, CUDA_VISIBLE_DEVICES=3, XDG_CACHE_HOME="relative") == path
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0)), machine.LAUNCHER, "doctor"]
    assert str(path) in run(pinned, via="plain", gpu="none", check=False).stdout


def test_a_slow_fp64_card_never_starts_cuda_for_double(run):
    def slow_card(text):
        return setting("cuda_start_ns", 1)(setting("dgemm_flops", 10**9)(text))

    install(run, slow_card)
    result = run(machine.multiply(400, 400, 400, 3), **ONE_THREAD)
    assert (result.reasons(), result.standin, result.warnings) == ({"slower": 3}, [], [])


@pytest.mark.parametrize(("start_ns", "reason"), [(1, "faster"), (10**11, "startup")])
def test_the_measured_start_up_counts(run, start_ns, reason):
    install(run, setting("cuda_start_ns", start_ns))
    assert route(run, 400, **ONE_THREAD) == reason


def test_a_card_that_was_not_measured_gets_the_models_rates(run):
    install(run, setting("cuda_start_ns", 1))
    assert route(run, 400, STANDIN_DEVICES="sms=1,mhz=1", **ONE_THREAD) == "faster"
    assert route(run, 400, STANDIN_DEVICES="sms=1,mhz=1,name=Other", **ONE_THREAD) == "slower"


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda text: text[:500], "damaged"),
        (lambda text: "", "damaged"),
        (setting("link_bytes_s", 0), "damaged"),
        (lambda text: text.replace("end", "\0"), "not plain text"),
        (setting("format", 4), "newer"),
        (setting("machine", "Other-4cpus"), "another machine"),
        (lambda text: text + "#" * 2**20, "larger than 1 MiB"),
    ],
    ids=["cut", "empty", "zero", "binary", "newer", "foreign", "large"],
)
def test_an_unfit_profile_is_set_aside_with_one_line(run, edit, cause):
    path = install(run, lambda text: edit(setting("cuda_start_ns", 1)(text)))
    before = path.read_bytes()
    result = run(machine.multiply(400, 400, 400, 3), **ONE_THREAD)
    [warning] = result.warnings
    assert str(path) in warning
    assert cause in warning
    assert result.reasons() == {"startup": 3}
    assert path.read_bytes() == before

    doctor = run(["doctor"], via="launcher", check=False)
    assert doctor.returncode == 1
    assert re.search(f"PROBLEM .*{cause}.*\n +remedy .*tune", doctor.stdout)


@pytest.mark.parametrize("observe", [False, True])
def test_small_calls_do_not_read_the_profile(run, observe):
    install(run, lambda text: "damaged")
    assert run(machine.multiply(64, 64, 64, 3), observe=observe).warnings == []


def test_the_library_creates_no_file(run):
    assert route(run, 400, **ONE_THREAD) == "startup"
    assert list(run.home.iterdir()) == []


def test_cuda_starts_beside_the_cpu_and_routes_do_not_depend_on_its_pace(run):
    install(run, setting("cuda_start_ns", 60_000_000))

    def loop(count, **options):
        result = run(machine.multiply(400, 400, 400, count), **ONE_THREAD, **options)
        assert result.warnings == []
        return [call.reason for call in result.trace], result

    reasons, _ = loop(60)
    waited = reasons.count("startup")
    assert 4 < waited < 60 and reasons[waited:] == ["faster"] * (60 - waited)
    assert loop(60)[0] == reasons

    # The client ends once it has seen the library.
    result = run([*machine.multiply(400, 400, 400, waited), "libcublas.so"], **ONE_THREAD)
    assert (result.reasons(), "libcublas.so" in result.stdout) == ({"startup": waited}, True)
    assert loop(waited // 8)[1].standin == []
    for count in range(waited // 2, waited):  # some of these end while CUDA starts
        assert loop(count)[0] == reasons[:count]
