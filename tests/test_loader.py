"""Finding NVIDIA's libraries wherever they are installed, and starting CUDA early."""

import functools
import re
import shutil
import subprocess
import sys

import pytest

import machine

PIP_FOLDER = {12: "nvidia/cublas/lib", 13: "nvidia/cu13/lib"}


def install(folder, name):
    folder.mkdir(parents=True, exist_ok=True)
    return shutil.copy(machine.STANDIN / name, folder)


def install_cublas(folder, major):
    return install(folder, f"libcublas.so.{major}")


def multiply(run, major, path=(), **options):
    """Runs with only the stand-in's driver on the loader's path."""
    folders = [run.home / "driver", *path]
    install(folders[0], "libcuda.so.1")
    return run(
        machine.multiply(),
        route="gpu",
        gpu="real",
        STANDIN_DRIVER=1000 * major + 40,
        CUDA_VISIBLE_DEVICES=None,
        LD_LIBRARY_PATH=":".join(map(str, folders)),
        **options,
    )


def cublas_used(result):
    result.assert_offloaded("dgemm")
    (path,) = set(re.findall(r"/.*/libcublas\.so.*", result.stdout))
    return path


@functools.cache
def on_loaders_path(name):
    probe = [sys.executable, "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])", name]
    return subprocess.run(probe, capture_output=True, check=False).returncode == 0


@pytest.fixture
def absent_major():
    """A version of cuBLAS that the system's loader cannot find, so that the search goes on."""
    for major in (12, 13):
        if not on_loaders_path(f"libcublas.so.{major}"):
            return major
    return pytest.skip("both versions of cuBLAS are on the loader's path")


@pytest.mark.parametrize("major", [12, 13])
def test_the_driver_decides_the_version(run, major):
    result = run(machine.multiply(), route="gpu", STANDIN_DRIVER=1000 * major + 40)
    assert cublas_used(result) == str(machine.STANDIN / f"libcublas.so.{major}")


@pytest.mark.parametrize("cards", ["cc=70", "cc=90;cc=70,sms=80"])
def test_a_card_that_cuda_13_dropped_gets_cublas_12(run, cards):
    result = run(machine.multiply(), route="gpu", STANDIN_DRIVER=13000, STANDIN_DEVICES=cards)
    assert cublas_used(result) == str(machine.STANDIN / "libcublas.so.12")


def test_a_driver_that_is_too_old(run):
    result = run(machine.multiply(count=2), route="gpu", STANDIN_DRIVER=11080)
    assert result.reasons() == {"no_gpu": 2}
    (warning,) = result.warnings
    assert "driver" in warning


@pytest.mark.parametrize(
    ("variable", "folder"),
    [
        ("CUDA_HOME", "lib64"),
        ("CUDA_PATH", "lib64"),
        ("CONDA_PREFIX", "lib"),
        ("CONDA_PREFIX", "lib/python3.12/site-packages/{pip}"),
        ("VIRTUAL_ENV", "lib/python3.11/site-packages/{pip}"),
    ],
)
def test_under_a_prefix(run, absent_major, variable, folder):
    prefix = run.home / "a [prefix] {with,odd} *names"
    library = install_cublas(prefix / folder.format(pip=PIP_FOLDER[absent_major]), absent_major)
    unset = dict.fromkeys(["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"])
    assert cublas_used(multiply(run, absent_major, **unset | {variable: prefix})) == library


def test_in_the_environment_that_liftblas_is_installed_in(run, absent_major):
    folder = run.home / "venv/lib"
    library = install_cublas(
        folder / "python3.12/site-packages" / PIP_FOLDER[absent_major], absent_major
    )
    unset = dict.fromkeys(["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"])
    own = shutil.copy(machine.LIBRARY, folder)
    assert cublas_used(multiply(run, absent_major, via="plain", LD_PRELOAD=own, **unset)) == library


@pytest.mark.parametrize("major", [12, 13])
def test_the_running_pythons_packages_come_before_the_loaders_path(run, major):
    packages = run.home / "lib/python3.12/site-packages"
    library = install_cublas(packages / PIP_FOLDER[major], major)
    module = shutil.copy(machine.CLIENTS / "librowmajor.so", packages)
    result = multiply(run, major, path=[machine.STANDIN], LD_PRELOAD=module)
    assert cublas_used(result) == library


def test_the_loaders_path_comes_before_a_toolkit(run):
    library = install_cublas(run.home / "path", 13)
    install_cublas(run.home / "toolkit/lib64", 13)
    result = multiply(run, 13, path=[run.home / "path"], CUDA_HOME=run.home / "toolkit")
    assert cublas_used(result) == library


def test_a_cublas_that_is_loaded_already_comes_first(run):
    library = install_cublas(run.home / "own", 13)
    assert cublas_used(multiply(run, 13, path=[machine.STANDIN], LD_PRELOAD=library)) == library


def test_warm_starts_cuda_before_any_call(run):
    result = run([*machine.multiply(count=0), "libcublas.so"], warm="on", timeout=60)
    assert "libcublas.so" in result.stdout
    assert (result.trace, result.warnings, result.stderr) == ([], [], "")


@pytest.mark.parametrize(
    ("warm", "route"), [("off", ("cpu", "startup")), ("on", ("gpu", "faster"))]
)
def test_warm_takes_the_start_up_out_of_the_decision(run, warm, route):
    command = machine.multiply(1000, 1000, 1000)
    result = run(command, warm=warm, gpu="standin", OPENBLAS_NUM_THREADS=1)
    assert [(call.where, call.reason) for call in result.trace] == [route]


def test_warm_leaves_programs_without_a_blas_alone(run):
    result = run(["sh", "-c", "sleep 0.3; cat /proc/$$/maps"], warm="on", gpu="standin")
    assert "libliftblas" in result.stdout
    assert "libcu" not in result.stdout
    assert (result.warnings, result.standin) == ([], [])


def test_warm_adds_no_thread_to_programs_without_a_blas(run):
    """A process with threads may not enter a user namespace, as a browser's sandbox does."""
    result = run(["cat", "/proc/self/status"], warm="on", gpu="standin")
    assert "Threads:\t1\n" in result.stdout


def test_warm_waits_for_python_to_import_a_blas(run):
    code = "import numpy\nwhile 'libcublas' not in open('/proc/self/maps').read(): pass"
    assert run([*machine.python(), "-c", code], warm="on", timeout=60).warnings == []


def test_a_program_may_end_while_cuda_warms(run):
    for _ in range(5):
        result = run(machine.multiply(8, 8, 8), warm="on", timeout=60)
        assert (result.warnings, result.stderr) == ([], "")


def test_warm_without_a_gpu(run):
    result = run(machine.multiply(), warm="on", route="gpu", gpu="none")
    assert result.reasons() == {"no_gpu": 1}
