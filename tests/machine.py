"""What the tests find on this machine: the build, the GPU and the host programs."""

import functools
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("LIFTBLAS_BUILD", ROOT / "build")).resolve()
LIBRARY = BUILD / "libliftblas.so"
LAUNCHER = BUILD / "liftblas"
STANDIN = BUILD / "tests/standin"
CLIENTS = BUILD / "tests/clients"
HOST_SCRIPTS = ROOT / "tests/hosts"
SYSTEM_LIBS = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"))

GPU_PRESENT = Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists()
GPU = os.environ.get("LIFTBLAS_TEST_GPU", "real" if GPU_PRESENT else "standin")
if GPU not in ("real", "standin"):
    raise pytest.UsageError(f"LIFTBLAS_TEST_GPU is {GPU!r}; it must be real or standin")
REAL_GPU = GPU == "real"

# The interpreter with pip's NumPy 2, SciPy and scikit-learn.
PIP_PYTHON = next(
    path for path in (ROOT / ".deps/venv/bin/python", Path(sys.executable)) if path.exists()
)


@functools.cache
def sanitizer_runtimes():
    """In a sanitizer build, the runtime that must come first in LD_PRELOAD."""
    libraries = subprocess.check_output(["ldd", LIBRARY], text=True)
    return re.findall(r"=> (\S+/lib[at]san\.so\S*)", libraries)


def missing(what):
    """Ends a test that lacks something: CI must have everything, a developer need not."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"{what} is missing; run scripts/setup")
    pytest.skip(f"{what} is missing")


def system_file(relative):
    """A file under the distribution's library folder, such as "blas/libblas.so.3"."""
    path = SYSTEM_LIBS / relative
    if not path.exists():
        missing(path)
    return path


def host(name):
    """The path of a host program: octave-cli, Rscript, mpirun, or a netlib tester like xblat3d."""
    if sanitizer_runtimes():
        pytest.skip("hosts are not built with the sanitizer")
    folders = [os.environ["PATH"], SYSTEM_LIBS / "blas", SYSTEM_LIBS / "lapack"]
    return shutil.which(name, path=os.pathsep.join(map(str, folders))) or missing(name)


def netlib_input(tester, name):
    """The text of an input file, such as netlib_input("xblat3d", "dblat3.in")."""
    path = Path(os.environ.get("LIFTBLAS_TEST_NETLIB") or Path(host(tester)).parent, name)
    if not path.exists():
        missing(path)
    return path.read_text()


@functools.cache
def can_import(interpreter, module):
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
    return subprocess.run([interpreter, "-c", probe, module], check=False).returncode == 0


def python(flavour="pip", module="numpy"):
    """The command of a Python that has `module`.

    flavour: "pip" (NumPy 2, SciPy, scikit-learn), "pip1" (NumPy 1.26) or "debian".
    """
    interpreter = host("/usr/bin/python3" if flavour == "debian" else str(PIP_PYTHON))
    if flavour == "pip1":
        folder = ROOT / ".deps/numpy1"
        if sys.version_info >= (3, 13):
            pytest.skip("NumPy 1 has no wheel for this Python")
        if not folder.exists():
            missing(folder)
        return ["env", f"PYTHONPATH={folder}", interpreter]
    if flavour == "debian":
        if not Path("/usr/lib/python3/dist-packages", module).exists():
            missing(f"Debian's {module}")
        return ["env", "PYTHONPATH=/usr/lib/python3/dist-packages", interpreter]
    if not can_import(interpreter, module):
        missing(f"pip's {module}")
    return [interpreter]


def octave():
    """The command that runs a script file, or `--eval TEXT`."""
    return [host("octave-cli"), "--norc", "--quiet", "--no-history"]


def rscript():
    """The command that runs a script file, or `-e TEXT`."""
    return [host("Rscript"), "--vanilla"]


def script(name):
    """The command that runs a file of tests/hosts in its host."""
    command = {".m": octave, ".R": rscript, ".py": python}[Path(name).suffix]
    return [*command(), HOST_SCRIPTS / name]


def multiply(m=200, n=200, k=200, count=1):
    """The command of a C program that checks its products, then prints its status and maps."""
    return [CLIENTS / "multiply", m, n, k, count]
