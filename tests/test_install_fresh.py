"""What needs a fresh build of the last commit, or the network: `make test-packages`."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import installed
import machine
import oldest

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
    """An installation and packages, whose checkout is gone. NVIDIA's headers were inside it, and
    no glibc was."""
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
def wheel(tmp_path_factory):
    """Its checkout is gone."""
    oldest.loader()
    folder = tmp_path_factory.mktemp("wheel")
    checkout = clone(folder)
    (checkout / ".deps").symlink_to(machine.ROOT / ".deps")
    installed.make("wheel", f"PACKAGES={folder}", source=checkout)
    shutil.rmtree(checkout)
    (wheel,) = folder.glob("*.whl")
    return wheel


@pytest.fixture(scope="module")
def environment(tmp_path_factory, wheel):
    folder = tmp_path_factory.mktemp("venv")
    call(sys.executable, "-m", "venv", folder)
    pip(folder, "install", wheel)
    return folder


@pytest.mark.parametrize("kind", ["prefix", "deb", "tar.gz"])
def test_without_the_checkout(run, tmp_path, built, kind):
    prefix = built / kind if kind == "prefix" else installed.unpack(built, kind, tmp_path / "root")
    installed.check_installation(run, prefix)
    installed.check_no_file_names(prefix, built / "checkout")


def test_wheel(run, environment):
    installed.check_installation(run, environment)
    assert b"/pip-" not in (environment / "lib/libliftblas.so").read_bytes()
    assert (environment / "share/man/man1/liftblas.1").is_file()


def test_the_wheel_is_true_to_its_tag(run, wheel, environment):
    assert wheel.name.endswith("-py3-none-manylinux_2_28_x86_64.whl")
    command = [sys.executable, "-m", "auditwheel", "show", "--json", wheel]
    tag = json.loads(subprocess.check_output(command))["overall_tag"]
    assert tag.startswith("manylinux_2_")
    assert int(tag.split("_")[2]) <= 28
    oldest.check_installation(run, environment)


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
