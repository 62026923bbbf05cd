"""`liftblas doctor`, for the machine and for a program."""

import errno
import os
import re
import shutil

import pytest

import machine
from harness import build

CALLS_DGEMM = """
void dgemm_(char *, char *, int *, int *, int *, double *, double *, int *, double *, int *,
            double *, double *, int *);
int main(void)
{
    int n = 1;
    double a = 3, c = 0, one = 1;
    dgemm_("N", "N", &n, &n, &n, &one, &a, &n, &a, &n, &one, &c, &n);
    return c != 9;
}
"""
# Keeps Fortran's run-time library out of a static link.
OWN_XERBLA = "void xerbla_(void) {}"
OPENS_BY_PATH = """
#include <dlfcn.h>
#define dgemm_ (*dgemm)
""" + CALLS_DGEMM.replace(
    "int n", 'dgemm = dlsym(dlopen("libopenblas.so.0", RTLD_NOW), "dgemm_"); int n'
)


def doctor(run, *words, **options):
    result = run(["doctor", *words], via="launcher", observe=False, check=False, **options)
    assert set(result.warnings) <= {"report"}  # the heading of the program's table
    return result


def healthy(result):
    assert result.stdout.endswith("\nNo problem found.\n")
    assert result.returncode == 0
    return result.stdout


def problem(result):
    """The only problem and its remedy, as one text."""
    [found] = re.findall(r"(?m)^PROBLEM +(.*\n  remedy .*)", result.stdout)
    assert result.stdout.endswith("\n1 problem found.\n")
    assert result.returncode == 1
    return found


def test_a_healthy_machine(run):
    said = healthy(doctor(run, "--gpu-memory=1G"))
    for pattern in (
        "config +no file",
        "setting +gpu_memory = 1G",
        f"preload .*{machine.LIBRARY}",
        r"CPU BLAS +/\S+openblas\S+, 32-bit",
        "profile +none",
        "kernel .*matrices can(not)? be kept",
        r"driver +/\S+/libcuda\.so",
        r"GPU +0: .* GiB.*\n.* product on it is right",
        r"cuBLAS +/\S+/libcublas\.so",
        r"cuSOLVER +/\S+/libcusolver\.so",
    ):
        assert re.search(f"(?m)^{pattern}", said)
    assert list(run.home.iterdir()) == []


def test_each_config_file_and_source_is_named(run):
    (run.cwd / "mine").write_text("\ntile = 64\n")
    (run.cwd / "nvblas.conf").write_text("threads = 2\n")
    said = healthy(doctor(run, "--config=mine"))
    assert re.findall(rf"(?m)^config +{run.cwd}/(.*)", said) == ["mine", "nvblas.conf"]
    assert f"tile = 64 ({run.cwd}/mine:2)\n" in said
    assert f"threads = 2 ({run.cwd}/nvblas.conf:1)\n" in said


def test_each_card_is_checked(run):
    said = healthy(doctor(run, STANDIN_DEVICES="name=First;name=Second,fp64=64"))
    assert re.search(r"0: First.*\n.*right\n.*1: Second.*1/64.*\n.*right\n", said)


@pytest.mark.parametrize(
    ("error", "pattern"),
    [
        (errno.EPERM, "refused.*seccomp"),
        (errno.ENOSYS, "missing.*CONFIG_USERFAULTFD.*seccomp"),
        (errno.EINVAL, r"Linux 6\.7"),
        (errno.EMFILE, "out of descriptors"),
    ],
)
def test_a_kernel_that_tracks_no_writes_is_only_noted(run, error, pattern):
    command = [machine.CLIENTS / "without_userfaultfd", error, machine.LAUNCHER, "doctor"]
    said = healthy(run(command, via="plain", observe=False))
    assert re.search(f"(?m)^kernel +matrices cannot be kept on the GPU: .*{pattern}", said)


def failing(call):
    return {"STANDIN_FAIL": 1, "STANDIN_FAIL_IN": call, "STANDIN_FAIL_MODE": "onward"}


@pytest.mark.parametrize(
    ("options", "pattern"),
    [
        ({"gpu": "none"}, "not installed.*install NVIDIA|no GPU is visible"),
        ({"STANDIN_DRIVER": 11080}, "too old.*newer driver"),
        ({"gpu": "standin", "CUDA_VISIBLE_DEVICES": ""}, "visible.*unset CUDA_VISIBLE_DEVICES"),
        (failing("cuInit"), "cuInit.*reboot"),
        (failing("gemm"), "GPU 0 cannot multiply.*nvidia-smi"),
        (failing("cusolverDnCreate"), "LAPACK stays on the CPU"),
        ({"STANDIN_DEVICES": "memory=1G,taken=1G"}, "too little memory.*other programs"),
        ({"STANDIN_DEVICES": 1, "gpus": "0,3"}, "index 3.*visible"),
        ({"STANDIN_DEVICES": 1, "gpus": 1}, "index 1.*visible"),
        ({"cpu_blas": "libm.so.6"}, "libm.so.6: it has no dgemm"),
        ({"route": "cpu"}, "route is cpu.*auto"),
        ({"threads": "many\nPROBLEM"}, r"many\\x0a.*LIFTBLAS_THREADS"),
        ({"config": "/nowhere.conf"}, "/nowhere.conf"),
    ],
)
def test_a_problem_has_a_remedy(run, options, pattern):
    assert re.search(pattern, problem(doctor(run, **options)), re.DOTALL)


@pytest.mark.parametrize(("library", "version"), [("cublas", 12), ("cusolver", 11)])
def test_an_unusable_cuda_library(run, library, version):
    build(run, "int nothing;", "-shared", name=f"lib{library}.so.{version}")
    found = problem(doctor(run, STANDIN_DRIVER=12040, LD_LIBRARY_PATH=run.cwd))
    assert f"install {library}" in found


def test_a_wrong_product_is_noticed(run):
    """This cuBLAS has the stand-in's functions, but for a dgemm that does nothing."""
    real = shutil.copy(machine.STANDIN / "libcublas.so.12", run.cwd)
    source = "int cublasDgemm_v2(void) { return 0; }"
    build(run, source, "-shared", "-Wl,--no-as-needed", real, name="libcublas.so.13")
    assert "wrong product" in problem(doctor(run, gpu="standin", LD_LIBRARY_PATH=run.cwd))


def test_a_renamed_liftblas_is_no_cpu_blas(run):
    copy = shutil.copy(machine.LIBRARY, run.cwd / "libcopy.so")
    assert "liftblas itself" in problem(doctor(run, cpu_blas=copy))


def bound(said):
    """[(the library's file name, bits, names)]"""
    pattern = r"BLAS +/.*/(.+), (\d+)-bit integers\n +intercepted: (.*)"
    return [(name, int(bits), names.split()) for name, bits, names in re.findall(pattern, said)]


def test_a_program_runs_as_it_would_and_leaves_no_file(run):
    script = 'cat; echo "$1"; "$0"; "$0"'
    program = build(run, CALLS_DGEMM, "-l:libopenblas.so.0")
    result = doctor(run, "sh", "-c", script, program, "--help", stdin="input ", TMPDIR=run.home)
    [(library, bits, names)] = bound(healthy(result))
    assert ("openblas" in library, bits, names) == (True, 32, ["dgemm_"])
    assert "\ninput --help\n" in result.stdout
    assert "small=2" in result.stderr
    assert list(run.home.iterdir()) == []


def load(*importers):
    """The command that calls dgemm_ through each of these (module, bits)."""
    command = [machine.CLIENTS / "load"]
    for module, bits in importers:
        path = machine.CLIENTS / f"libuses_{module}.so"
        command += ["local", path, "call", path, "dgemm_", bits]
    return command


def test_two_libraries_of_different_widths(run):
    assert bound(healthy(doctor(run, *load(("a32", 32), ("c64", 64))))) == [
        ("libblas_a32.so", 32, ["dgemm_"]),
        ("libblas_c64.so", 64, ["dgemm_"]),
    ]


def test_a_library_of_unknown_width(run):
    assert "width is unknown" in problem(doctor(run, *load(("mute32", 32))))


@pytest.mark.parametrize(
    ("host", "words", "bits", "name"),
    [
        (machine.octave, ["--eval", "rand(9) * rand(9);"], 32, "dgemm_"),
        (machine.rscript, ["-e", "x <- diag(9) %*% diag(9)"], 32, "dgemm_"),
        (machine.python, ["-c", "from numpy import *; eye(9)@eye(9)"], 64, "scipy_cblas_dgemm64_"),
    ],
    ids=["Octave", "R", "NumPy"],
)
def test_hosts(run, host, words, bits, name):
    found = bound(healthy(doctor(run, *host(), *words)))
    assert [width for _, width, names in found if name in names] == [bits]


@pytest.mark.parametrize(
    "flags", [[], ["-s"], ["-rdynamic"]], ids=["plain", "stripped", "exported"]
)
def test_a_static_blas(run, flags):
    program = build(run, CALLS_DGEMM + OWN_XERBLA, machine.system_file("blas/libblas.a"), *flags)
    assert f"{program} has a static BLAS" in problem(doctor(run, program))


def test_a_static_program(run):
    program = build(run, "int main(void) { return 0; }", "-static")
    path = f"/nowhere:{run.cwd}:{os.environ['PATH']}"
    assert f"{program} is a static program" in problem(doctor(run, program.name, PATH=path))


def test_a_setuid_program(run):
    if os.geteuid() != 0 or os.statvfs(run.cwd).f_flag & os.ST_NOSUID:
        pytest.skip("cannot make a program that runs as another user")
    program = build(run, CALLS_DGEMM, "-l:libopenblas.so.0")
    os.chown(program, 65534, -1)
    program.chmod(0o4755)
    assert "setuid" in problem(doctor(run, program))


def test_a_blas_that_is_opened_by_path(run):
    found = problem(doctor(run, build(run, OPENS_BY_PATH)))
    assert re.search("openblas.*dlsym", found)


def test_a_program_that_makes_no_call(run):
    found = problem(doctor(run, *machine.multiply(count=0)))
    assert re.search("no Level 3 or LAPACK call was made.*multiply can be intercepted", found)


def test_a_program_without_a_blas(run):
    assert "no BLAS was loaded" in problem(doctor(run, "true"))


@pytest.mark.parametrize(("end", "said"), [("exit 3", "status 3"), ("kill $$", "Terminated")])
def test_a_program_that_fails(run, end, said):
    program = build(run, CALLS_DGEMM, "-l:libopenblas.so.0")
    result = doctor(run, "sh", "-c", f'"$0"; {end}', program)
    assert said in problem(result)
    assert bound(result.stdout)


def test_no_cause_is_guessed_for_a_program_that_cannot_load(run):
    library = build(run, "int nothing;", "-shared", name="libgone.so")
    program = build(run, "int main(void) { return 0; }", "-Wl,--no-as-needed", library)
    library.unlink()
    result = doctor(run, program)
    assert "libgone.so" in result.stderr
    assert re.search("status 127.*its own message", problem(result), re.DOTALL)


def test_a_missing_program(run):
    result = doctor(run, "no-such-program", TMPDIR=run.home)
    assert result.returncode == 127
    assert "not found on PATH" in result.stderr
    assert list(run.home.iterdir()) == []


def test_the_manual_has_every_reason():
    keys = re.findall(r'X\(\w+, "(\w+)"', (machine.ROOT / "src/base/status.h").read_text())
    manual = (machine.ROOT / "docs/troubleshooting.md").read_text()
    assert [key for key in keys if f"\n| `{key}` |" not in manual] == ["ok"]
