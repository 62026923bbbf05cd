"""What needs a fresh build of the last commit, or the network: `make test-packages`."""

import os
import shutil
import subprocess
import sys

import pytest

import installed
import machine

pytestmark = pytest.mark.skipif(
    not os.environ.get("LIFTBLAS_TEST_NETWORK"), reason="make test-packages runs these"
)


def call(*command):
    subprocess.run(command, check=True)


def clone(folder):
    call("git", "clone", "--quiet", machine.ROOT, folder / "checkout")
    return folder / "checkout"


def pip(environment, *arguments):
    call(environment / "bin/python", "-m", "pip", "--quiet", *arguments)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """An installation and packages, whose checkout is gone. NVIDIA's headers were inside it."""
    folder = tmp_path_factory.mktemp("built")
    checkout = clone(folder)
    cache = (machine.BUILD / "CMakeCache.txt").read_text()
    headers = cache.split("CUDA_INCLUDE_DIR:PATH=")[1].splitlines()[0]
    (checkout / "cuda").symlink_to(f"{headers}/..")
    flags = f"CMAKE_FLAGS=-DBUILD_TESTING=OFF -DCUDA_INCLUDE_DIR={checkout}/cuda/include"
    where = f"PREFIX={folder}/prefix", f"PACKAGES={folder}"
    installed.make("install", "package", flags, *where, source=checkout)
    shutil.rmtree(checkout)
    return folder


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """A virtual environment with the wheel of a git URL, whose repository is gone."""
    folder = tmp_path_factory.mktemp("pip")
    checkout = clone(folder)
    call(sys.executable, "-m", "venv", folder / "venv")
    pip(folder / "venv", "wheel", "--no-cache-dir", "--wheel-dir", folder, f"git+file://{checkout}")
    shutil.rmtree(checkout)
    (wheel,) = folder.glob("liftblas-*-py3-none-linux_*.whl")
    pip(folder / "venv", "install", wheel)
    return folder / "venv"


@pytest.mark.parametrize("kind", ["prefix", "deb", "tar.gz"])
def test_without_the_checkout(run, tmp_path, built, kind):
    prefix = built / kind if kind == "prefix" else installed.unpack(built, kind, tmp_path / "root")
    installed.check_installation(run, prefix)
    installed.check_no_file_names(prefix, built / "checkout")


def test_wheel(run, environment):
    installed.check_installation(run, environment)
    assert b"/pip-" not in (environment / "lib/libliftblas.so").read_bytes()
    for file in "lib/libliftblas_full.so", "share/man/man1/liftblas.1":
        assert (environment / file).is_file()


def test_jupyter_kernel(run, environment):
    pip(environment, "install", "--no-compile", "ipykernel")
    folder = run.home / ".local/share/jupyter/kernels/python-gpu"
    folder.mkdir(parents=True)
    (folder / "kernel.json").write_text(installed.recipe("Jupyter"))
    (numpy,) = (machine.ROOT / ".deps/venv/lib").glob("python*/site-packages")
    result = run(
        ["jupyter", "run", "--kernel=python-gpu", machine.HOST_SCRIPTS / "level3_numpy.py"],
        via="plain",
        route="gpu",
        log_file=run.home / "log",
        PATH=installed.search_path(environment / "bin"),
        PYTHONPATH=f"{machine.HOST_SCRIPTS}:{numpy}",
    )
    assert result.stdout.endswith("right\n")
    assert "dgemm m=70 n=90 k=50 gpu route" in (run.home / "log").read_text()
