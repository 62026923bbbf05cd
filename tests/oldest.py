"""Running programs as on a system with glibc 2.28: under its loader, with its libraries."""

import re
import shutil

import pytest
from test_binding import SIZES, both_interfaces, load

import machine

FOLDER = machine.ROOT / ".deps/oldest"
LIBRARIES = FOLDER / "x86_64-conda-linux-gnu/sysroot/lib64"
OPENBLAS = FOLDER / "lib/libopenblas.so.0"  # the system's needs a newer glibc
SEARCH_PATH = f"{LIBRARIES}:{OPENBLAS.parent}"


def loader():
    if machine.sanitizer_runtimes():
        pytest.skip("a sanitizer needs the system's glibc")
    if not LIBRARIES.exists():
        machine.missing("glibc 2.28")
    return LIBRARIES / "ld-2.28.so"


def check_installation(run, prefix):
    """This prefix's launcher and library offload a product, with none of the system's glibc."""
    beside = shutil.copy(loader(), prefix / "bin")  # the launcher goes by /proc/self/exe
    program, *steps = load(f"local uses_nothing; {both_interfaces('uses_nothing')}")
    command = [beside, prefix / "bin/liftblas", "--route=gpu", loader(), program]
    options = {"gpu": "standin", "LD_LIBRARY_PATH": SEARCH_PATH, "LD_DEBUG": "libs"}
    result = run([*command, "global", OPENBLAS, *steps], via="plain", **options)
    result.assert_offloaded("dgemm")
    assert [(c.sizes, c.where) for c in result.trace] == [(SIZES, "gpu")] * 2
    started = set(re.findall(r"calling init: (.*)", result.stderr))
    assert {f"{prefix}/lib/libliftblas.so", f"{LIBRARIES}/libc.so.6"} <= started
    assert [path for path in started if f"/{machine.SYSTEM_LIBS.name}/" in path] == []
