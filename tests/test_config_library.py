"""What the preloaded library makes of its settings, good and bad."""

import re
import shutil
import subprocess

import pytest

import machine
from harness import parse_log

# Prints an element of a dgemm and of an sgemm through the BLAS that the program links: 96 if right.
CLIENT = r"""
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { N = 96 };
typedef void gemm(char *, char *, int *, int *, int *, void *, void *, int *, void *, int *,
                  void *, void *, int *);
gemm dgemm_, sgemm_;
double da[N * N], dc[N * N], d0 = 0, d1 = 1;
float sa[N * N], sc[N * N], s0 = 0, s1 = 1;

int main(int argc, char **argv)
{
    int n = N;

    if (getenv("CLIENT_LOCALE") && !setlocale(LC_ALL, getenv("CLIENT_LOCALE")))
        return 1;
    if (getenv("CLIENT_FOLDER") && chdir(getenv("CLIENT_FOLDER")))
        return 1;
    for (int i = 1; i < argc; i++)
        putenv(argv[i]);
    for (int i = 0; i < N * N; i++)
        da[i] = sa[i] = 1;
    dgemm_("N", "N", &n, &n, &n, &d1, da, &n, da, &n, &d0, dc, &n);
    sgemm_("N", "N", &n, &n, &n, &s1, sa, &n, sa, &n, &s0, sc, &n);
    printf("%d %d\n", (int)dc[N * N - 1], (int)sc[N * N - 1]);
}
"""
RIGHT = "96 96\n"

# A BLAS that can be told from the program's own, since its dgemm gives 7. It lacks sgemm.
MARKED_BLAS = r"""
void dgemm_(char *ta, char *tb, int *m, int *n, int *k, double *alpha, double *a, int *lda,
            double *b, int *ldb, double *beta, double *c, int *ldc)
{
    for (int i = 0; i < *m * *n; i++)
        c[i] = 7;
}

int isamax_(int *n, float *x, int *step)
{
    int best = 0;

    for (int i = 1; i < *n; i++)
        best = x[i] > x[best] ? i : best;
    return *n > 0 ? best + 1 : 0;
}
"""


def compile_c(source, output, *flags, compiler="cc"):
    command = [compiler, "-xc", "-", "-xnone", "-o", output, *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return output


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    return compile_c(CLIENT, tmp_path_factory.mktemp("client") / "client", "-l:libopenblas.so.0")


@pytest.fixture
def marked_blas(run):
    return compile_c(MARKED_BLAS, run.home / "libmarked.so", "-shared", "-fPIC")


def routes(calls):
    return [(call.routine, call.where, call.reason) for call in calls]


def test_an_nvblas_file_and_wrapper_work_with_only_the_library_changed(run, client):
    config = run.home / "nvblas.conf"
    shutil.copy(machine.ROOT / "tests/fixtures/config/nvblas.conf", config)
    result = run([client], observe=False, NVBLAS_CONFIG_FILE=config, route_dgemm="gpu")
    trace, warnings, output = parse_log(result.stdout)
    assert (output, warnings, result.warnings, result.trace) == (RIGHT, [], [], [])
    assert routes(trace) == [("dgemm", "gpu", "route"), ("sgemm", "cpu", "route")]


def test_the_library_names_each_bad_line_once_and_carries_on(run, client):
    config = run.home / "c"
    config.write_text("speed = 11\nroute = gpu\nroute.dgemm = fast\n")
    result = run([client], config=config, tile="x")
    assert result.stdout == RIGHT
    assert [call.where for call in result.trace] == ["gpu", "gpu"]
    assert [warning.split(": expected")[0] for warning in result.warnings] == [
        'bad value "x" for LIFTBLAS_TILE',
        f'{config}:1: unknown key "speed": liftblas --help lists the settings',
        f'{config}:3: bad value "fast" for route.dgemm',
    ]


def test_errors_go_where_later_lines_send_the_log(run, client):
    config = run.home / "c"
    config.write_text("speed = 11\nlog_file = my.log\n")
    assert run([client], observe=False, config=config, log="off").warnings == []
    assert list(run.cwd.iterdir()) == []
    assert run([client], observe=False, config=config).warnings == []
    assert "unknown key" in (run.cwd / "my.log").read_text()


def test_a_program_that_calls_no_blas_hears_nothing_of_a_bad_config(run):
    (run.cwd / "nvblas.conf").write_text("NVBLAS_LOGFILE nvblas.log\nnonsense\n")
    result = run(["sh", "-c", "echo a | cat"], observe=False, warm="maybe")
    assert (result.stdout, result.stderr, result.warnings) == ("a\n", "", [])


@pytest.mark.parametrize(("name", "lines"), [("absent", 1), (".", 1), ("empty", 0), ("", 0)])
def test_an_unusable_config_path_leaves_the_defaults(run, client, name, lines):
    (run.cwd / "empty").touch()
    result = run([client], NVBLAS_CONFIG_FILE=name, route="gpu")
    assert (result.stdout, len(result.warnings)) == (RIGHT, lines)
    assert result.total("gpu_calls") == 2


def test_children_do_not_repeat_the_launchers_warning(run, client):
    script = '"$0"; "$0"; LIFTBLAS_CONFIG=other "$0"'
    result = run(["sh", "-c", script, client], via="launcher", config="absent")
    assert result.stdout == RIGHT * 3
    assert [re.search(r"/(\w+): No such", w)[1] for w in result.warnings] == ["absent", "other"]


def test_children_repeat_the_warning_of_no_file(run, client):
    script = '"$0"; LIFTBLAS_CONFIG=absent "$0"'
    files = {"config": "absent1", "NVBLAS_CONFIG_FILE": "absent2"}
    result = run(["sh", "-c", script, client], via="launcher", **files)
    named = [re.search(r"/(\w+): No such", w)[1] for w in result.warnings]
    assert named == ["absent1", "absent2", "absent"]


def write_layers(run, local, users):
    (run.cwd / "nvblas.conf").write_text(local)
    (run.home / ".config/liftblas").mkdir(parents=True)
    (run.home / ".config/liftblas/liftblas.conf").write_text(users)


def test_the_library_reads_every_file(run, client):
    write_layers(run, "NVBLAS_GPU_DISABLED_SGEMM", "route = gpu")
    assert routes(run([client]).trace) == [("dgemm", "gpu", "route"), ("sgemm", "cpu", "route")]


@pytest.mark.parametrize(
    ("local", "users", "named", "warm"),
    [
        ("tile = 8", "warm", None, True),
        ("warm = off", "warm", None, False),
        ("warm", "warm = off", None, True),
        ("warm = maybe", "warm", None, True),
        ("", "warm", "absent", True),
        ("warm", "warm", "/dev/null", False),
    ],
)
def test_warm_at_load_time_agrees_with_the_files(run, local, users, named, warm):
    """Python has no BLAS yet, so the only thread beside its own is the one that waits to warm."""
    write_layers(run, local, users)
    count = "import os; print(len(os.listdir('/proc/self/task')))"
    assert int(run([*machine.python(), "-c", count], config=named).stdout) == 1 + warm
    shown = run(["config"], via="launcher", config=named, check=False).stdout
    assert ("\nwarm = on " in shown) == warm


@pytest.mark.parametrize("via", ["preload", "launcher"])
def test_a_file_in_the_working_directory_loads_and_writes_nothing(run, client, marked_blas, via):
    text = f"NVBLAS_CPU_BLAS_LIB {marked_blas}\nNVBLAS_LOGFILE a\nreport_file b\nlog trace\n"
    (run.cwd / "nvblas.conf").write_text(text)
    result = run([client], via=via, observe=False)
    assert (result.stdout, len(result.trace)) == (RIGHT, 2)
    assert ["working directory" in warning for warning in result.warnings] == [True]
    assert [path.name for path in run.cwd.iterdir()] == ["nvblas.conf"]


def test_a_change_of_directory_moves_neither_the_config_nor_the_log(run, client):
    (run.cwd / "nvblas.conf").write_text("NVBLAS_GPU_DISABLED_SGEMM\nroute gpu\n")
    run([client], log_file="my.log", CLIENT_FOLDER=run.home)
    trace, _, _ = parse_log((run.cwd / "my.log").read_text())
    assert [call.where for call in trace] == ["gpu", "cpu"]


def test_a_program_may_set_variables_before_its_first_call(run, client):
    result = run([client, "LIFTBLAS_ROUTE=gpu"], route="cpu")
    assert [call.where for call in result.trace] == ["gpu", "gpu"]


def test_a_flag_overrules_a_narrower_variable(run, client):
    result = run(["--route=cpu", client], via="launcher", route_dgemm="gpu")
    assert routes(result.trace) == [("dgemm", "cpu", "route"), ("sgemm", "cpu", "route")]


def test_an_unwritable_log_file_is_harmless(run, client):
    result = run([client], log_file="absent/my.log", route="gpu")
    assert (result.stdout, result.total("gpu_calls")) == (RIGHT, 2)
    assert ["cannot write to log_file" in warning for warning in result.warnings] == [True]


def test_the_locale_does_not_matter(run, client):
    """Turkish has a decimal comma, and its i is not the lower case of I."""
    command = ["localedef", "-i", "tr_TR", "-f", "ISO-8859-9", run.home / "tr_TR"]
    if subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("needs the sources of glibc's locales")
    (run.home / "c").write_text("MIN_SIZE = 1000\nnvblas_gpu_disabled_sgemm\n")
    result = run([client], config=run.home / "c", LOCPATH=run.home, CLIENT_LOCALE="tr_TR")
    assert result.warnings == []
    assert routes(result.trace) == [("dgemm", "cpu", "min_size"), ("sgemm", "cpu", "route")]


@pytest.mark.parametrize("name", ["{folder}/libmarked.so", "libmarked.so", '"~/libmarked.so"'])
def test_cpu_blas_gets_the_calls_that_it_can_serve(run, client, marked_blas, name):
    config = run.home / "c"
    config.write_text(f"NVBLAS_CPU_BLAS_LIB {name.format(folder=marked_blas.parent)}\n")
    result = run([client], config=config, route="cpu", LD_LIBRARY_PATH=marked_blas.parent)
    assert (result.stdout, result.warnings) == ("7 96\n", [])


def make_archive(folder):
    (folder / "libblas.a").write_bytes(b"!<arch>\n".ljust(4096))
    return folder / "libblas.a"


def make_dll(folder):
    (folder / "blas.dll").write_bytes(b"MZ".ljust(4096, b"\0"))
    return folder / "blas.dll"


def make_nvblas(folder):
    flags = ["-shared", "-fPIC", "-Wl,-soname,libnvblas.so.13"]
    return compile_c(MARKED_BLAS, folder / "libnvblas.so.13", *flags)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda folder: folder / "absent.so", "No such file"),
        (make_archive, "static|ELF"),
        (make_dll, "Windows|ELF"),
        (lambda folder: "libm.so.6", "gemm"),
        (lambda folder: machine.LIBRARY, "liftblas"),
        (lambda folder: shutil.copy(machine.LIBRARY, folder), "liftblas"),
        (make_nvblas, "NVBLAS"),
    ],
    ids=["missing", "archive", "DLL", "no gemm", "liftblas", "another install", "NVBLAS"],
)
def test_an_unusable_cpu_blas_costs_one_line(run, client, make, cause):
    library = str(make(run.home))
    result = run([client], cpu_blas=library, route="cpu", timeout=20)
    assert (result.stdout, len(result.trace)) == (RIGHT, 2)
    [warning] = result.warnings
    assert warning.count(library) == 1
    assert re.search(cause, warning.replace(library, ""))


def test_missing_gpus_are_named_and_the_rest_are_used(run, client):
    config = run.home / "c"
    config.write_text("NVBLAS_GPU_LIST 0 1 2 3\n")
    result = run([client], config=config, route="gpu", STANDIN_DEVICES=1)
    assert (result.stdout, result.total("gpu_calls")) == (RIGHT, 2)
    [warning] = result.warnings
    assert re.search(r"1\D+2\D+3", warning)
