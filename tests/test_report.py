"""`--report` and `report_file`."""

import re
import subprocess

import pytest

import machine

COLUMNS = ("gpu_calls", "gpu_s", "gpu_rate", "cpu_calls", "cpu_s", "cpu_rate", "mib", "saved")
PROCESS = machine.CLIENTS / "process"


def row(result, routine):
    """A row of the table, with the words after its numbers as "why"."""
    words = re.search(rf"(?m)^{routine} (.*)", result.stderr)[1].split()
    numbers = [None if word == "-" else float(word) for word in words[: len(COLUMNS)]]
    return dict(zip(COLUMNS, numbers, strict=True)) | {"why": words[len(COLUMNS) :]}


def test_table_and_file_agree_with_the_calls(run):
    m, n, k, count = 300, 400, 500, 3
    command = ["--report", *machine.multiply(m, n, k, count)]
    result = run(command, via="launcher", route="gpu")
    (line,), table = result.report, row(result, "dgemm")

    assert (line["program"], line["pid"]) == ("multiply", result.trace[0].pid)
    assert (line["gpu_calls"], line["cpu_calls"], line["reasons"]) == (count, 0, {})
    assert line["gpu_flops"] == count * 2 * m * n * k
    assert line["bytes_up"] == count * 8 * (m * k + k * n + m * n)
    assert line["bytes_down"] == count * 8 * m * n
    assert line["gpu_seconds"] == pytest.approx(sum(c.ms for c in result.trace) / 1e3, abs=1e-5)

    assert (table["gpu_calls"], table["cpu_calls"], table["why"]) == (count, 0, [])
    assert table["gpu_s"] == pytest.approx(line["gpu_seconds"], abs=1e-3)
    assert table["saved"] == pytest.approx(line["estimated_seconds_saved"], abs=1e-3)
    rate = line["gpu_flops"] / line["gpu_seconds"] / 1e9
    assert table["gpu_rate"] == pytest.approx(rate, abs=0.1)
    assert table["mib"] == pytest.approx((line["bytes_up"] + line["bytes_down"]) / 2**20, abs=0.1)
    assert "saved s*" in result.stderr
    assert "* an estimate" in result.stderr


def test_reasons_are_counted_and_explained(run):
    result = run(machine.multiply(4, 4, 4, 12), report="on")
    assert result.reasons() == {"small": 12}
    assert row(result, "dgemm")["why"] == ["small=12"]
    assert "small: too small to gain from a GPU" in result.stderr
    assert result.total("offloadable_cpu_seconds") == 0
    assert "could speed up" not in result.stderr


def test_a_factorization_that_fails_has_no_rate(run):
    script = "[~, p] = chol(-eye(500) - 1); assert(p, 1)"
    result = run([*machine.octave(), "--eval", script], report="on", route="cpu")
    assert (row(result, "dpotrf")["cpu_calls"], row(result, "dpotrf")["cpu_rate"]) == (1, None)
    assert result.total("cpu_flops", "dpotrf") == 0


def test_the_file_is_appended_to_and_brings_no_table(run):
    path = run.cwd / "report"
    for _ in range(2):
        assert run(machine.multiply(4, 4, 4), report_file=path).stderr == ""
    assert len(path.read_text().splitlines()) == 2


def test_a_program_without_calls_reports_nothing(run):
    result = run(["true"], report="on")
    assert (result.stderr, result.warnings, result.report) == ("", [], [])


def test_a_file_that_cannot_be_written_draws_one_warning(run):
    (warning,) = run(machine.multiply(4, 4, 4), report_file=run.cwd / "no/report").warnings
    assert "no/report: No such file or directory" in warning


def test_without_a_gpu_it_shows_the_time_that_one_could_shorten(run):
    script = """if True:
        import numpy as np
        a = np.random.rand(1200, 1200)
        np.linalg.eigh(a), a @ a, a[:9, :9] @ a[:9, :9]"""
    options = {"gpu": "none", "report": "on", "OPENBLAS_NUM_THREADS": 1}
    result = run([*machine.python(), "-c", script], **options)
    lost = result.total("offloadable_cpu_seconds")

    assert result.total("gpu_calls") == 0
    assert set(result.reasons()) <= {"no_gpu", "startup", "small", "query"}
    for routine in ("dgemm", "dsyevd"):
        assert result.total("offloadable_cpu_seconds", routine) > 0
    assert 0.9 * result.total("cpu_seconds") < lost <= result.total("cpu_seconds") + 1e-6
    said = re.search(r"([\d.]+) s went to CPU calls", result.stderr)
    assert float(said[1]) == pytest.approx(lost, abs=1e-3)


def test_calls_nested_in_lapack_are_not_counted_twice(run):
    folders = f"{machine.system_file('lapack')}:{machine.system_file('blas')}"
    script = "a = rand(700); tic; inv(a); printf('%.6f', toc)"
    command = [*machine.octave(), "--eval", script]
    result = run(command, route="cpu", report="on", LD_LIBRARY_PATH=folders)
    outer_s = sum(c.ms for name in ("dgetrf", "dgecon", "dgetri") for c in result.calls(name)) / 1e3

    assert result.total("cpu_seconds", "dgemm") > outer_s / 4
    assert result.total("cpu_seconds") == pytest.approx(outer_s, abs=1e-4)
    assert 0 < result.total("offloadable_cpu_seconds") <= outer_s + 1e-4 <= float(result.stdout)
    assert result.total("cpu_flops") == pytest.approx(2 * 700**3, rel=0.1)
    assert "counted in their own rows" in result.stderr


def test_a_call_through_netlib_cblas_counts_once(run):
    script = "import numpy as np; a = np.ones((200, 200)); a @ a"
    folders = f"{machine.system_file('blas')}:{machine.system_file('lapack')}"
    result = run([*machine.python("debian"), "-c", script], route="cpu", LD_LIBRARY_PATH=folders)
    assert len(result.calls("dgemm")) == 2
    assert (result.total("cpu_calls"), result.total("cpu_flops")) == (1, 2 * 200**3)


def test_numbers_ignore_the_locale(run):
    source = run.cwd / "comma.def"
    source.write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    )
    # The other categories are missing, which localedef counts as a failure though it goes on.
    subprocess.run(["localedef", "-c", "-i", source, run.cwd / "comma"], capture_output=True)
    script = """if True:
        import locale, numpy as np
        locale.setlocale(locale.LC_NUMERIC, "comma")
        print(locale.str(0.5))
        np.ones((200, 200)) @ np.ones((200, 200))"""
    result = run([*machine.python(), "-c", script], report="on", route="cpu", LOCPATH=run.cwd)
    assert result.stdout == "0,5\n"
    assert result.total("cpu_flops") == 2 * 200**3
    assert row(result, "dgemm")["cpu_rate"] > 0


@pytest.mark.parametrize("name", ['a "b" \\ %s\n{', "größe 行列 🙂"], ids=["quotes", "utf8"])
def test_the_program_name_stays_text(run, name):
    program, *arguments = machine.multiply(4, 4, 4)
    (run.cwd / name).symlink_to(program)
    assert run([run.cwd / name, *arguments]).report[0]["program"] == name


def test_a_name_that_is_not_utf8_still_gives_json(run):
    program, *arguments = machine.multiply(4, 4, 4)
    link = run.cwd / b"a\xff\xe0\x80b".decode(errors="surrogateescape")
    link.symlink_to(program)
    assert run([link, *arguments]).report[0]["program"] == "a\ufffd\ufffd\ufffdb"


def test_a_forked_child_reports_its_own_calls(run):
    result = run([PROCESS, "fork_after"], route="gpu")
    child, parent = result.report
    assert parent["pid"] == int(result.stdout) != child["pid"]
    assert (parent["gpu_calls"], parent["cpu_calls"]) == (2, 0)
    assert (child["gpu_calls"], child["bytes_up"], child["reasons"]) == (0, 0, {"forked": 1})


def test_a_forked_child_without_calls_reports_nothing(run):
    result = run([PROCESS, "fork_idle"], route="cpu", report="on")
    assert result.stderr.count("why on the CPU") == 1


@pytest.mark.parametrize("scenario", ["threads", "call_at_exit", "first_call_at_exit"])
def test_no_call_is_missed(run, scenario):
    result = run([PROCESS, scenario], route="cpu", check=False)
    assert [line["cpu_calls"] for line in result.report] == [len(result.trace)]


def test_the_table_outlives_a_closed_stderr(run):
    assert row(run([machine.CLIENTS / "closes_stderr"], report="on"), "dgemm")["cpu_calls"] == 1


@pytest.mark.parametrize(
    ("host", "arguments"),
    [
        (machine.octave, ["--eval", "rand(9) * rand(9);"]),
        (machine.octave, ["--eval", "rand(9) * rand(9); exit(0)"]),
        (machine.rscript, ["-e", "a <- matrix(runif(81), 9); b <- a %*% a"]),
    ],
    ids=["octave", "octave_exit", "r"],
)
def test_hosts_reach_the_report(run, host, arguments):
    result = run([*host(), *arguments], report="on")
    assert row(result, "dgemm")["cpu_calls"] == result.total("cpu_calls", "dgemm") == 1
