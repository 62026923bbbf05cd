"""Who gets huge pages from the launcher. A mapping that asked for them has the flag `hg`."""

import os
import platform
import re
import shlex
from pathlib import Path

import pytest
from test_own_names import build_library

import machine

MODES = Path("/sys/kernel/mm/transparent_hugepage/enabled")
GLIBC = tuple(map(int, platform.libc_ver()[1].split(".")))
ON_REQUEST = MODES.exists() and "[madvise]" in MODES.read_text() and GLIBC >= (2, 35)
THEIRS = "glibc.malloc.arena_max=2"

# Each allocates 64 MiB, and prints its own mappings.
OCTAVE = "x = zeros(2^23, 1); puts(fileread('/proc/self/smaps'));"
R = "x <- numeric(2^23); writeLines(readLines('/proc/self/smaps'))"
PYTHON = "x = bytearray(2**26); print(open('/proc/self/smaps').read())"

COMMANDS = {
    "octave-cli": lambda: [*machine.octave(), "--eval", OCTAVE],
    "octave": lambda: [machine.host("octave"), "--norc", "--no-window-system", "--eval", OCTAVE],
    "Rscript": lambda: [*machine.rscript(), "-e", R],
    "R": lambda: [machine.host("R"), "--vanilla", "--no-echo", "-e", R],
    "python": lambda: [*machine.python(), "-c", PYTHON],
}


@pytest.fixture
def launch(run):
    unset = ["GLIBC_TUNABLES", "OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"]

    def call(*command, via="launcher", **options):
        return run(command, via=via, observe=False, **(dict.fromkeys(unset) | options)).stdout

    return call


def has_huge_pages(smaps):
    pattern = r"(?ms)^Size: +(\d+) kB.*?^VmFlags:(.*?)$"
    large = [flags.split() for kib, flags in re.findall(pattern, smaps) if int(kib) >= 1 << 16]
    assert large
    return any("hg" in flags for flags in large)


def in_shell(host, line):
    """The command with which Octave or R runs a line of the shell."""
    if host == "Octave":
        return [*machine.octave(), "--eval", f'system("{line}");']
    return [*machine.rscript(), "-e", f'system("{line}")']


def write_script(path, *commands):
    path.write_text("\n".join(["#!/bin/sh", *(shlex.join(map(str, c)) for c in commands), ""]))
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("name", COMMANDS)
def test_only_octave_and_r_get_them_by_default(launch, name):
    assert has_huge_pages(launch(*COMMANDS[name]())) == (ON_REQUEST and name != "python")


@pytest.mark.parametrize("name", ["octave-cli", "Rscript", "python"])
def test_what_counts_is_the_program_and_not_the_script_before_it(launch, run, name):
    script = write_script(run.cwd / ("octave-cli" if name == "python" else "job"), COMMANDS[name]())
    assert has_huge_pages(launch("env", "X=1", script)) == (ON_REQUEST and name != "python")


@pytest.mark.parametrize("host", ["Octave", "R"])
def test_their_children_do_not_get_them(launch, run, host):
    write_script(run.cwd / "child", COMMANDS["python"]())
    assert not has_huge_pages(launch(*in_shell(host, "./child")))
    assert has_huge_pages(launch("--huge-pages", *in_shell(host, "./child"))) == ON_REQUEST


@pytest.mark.parametrize("host", ["Octave", "R"])
@pytest.mark.parametrize("theirs", [None, THEIRS, f"glibc.malloc.hugetlb=1:{THEIRS}"])
def test_their_children_get_the_users_own_tunables(launch, host, theirs):
    seen = launch(*in_shell(host, "env"), GLIBC_TUNABLES=theirs)
    assert re.findall(r"(?m)^GLIBC_TUNABLES=(.*)", seen) == ([theirs] if theirs else [])
    assert not re.search(r"(?m)^LIFTBLAS_", seen)


def test_the_user_decides(launch, run):
    octave, python = COMMANDS["octave-cli"](), COMMANDS["python"]()
    stored = run.home / "c"
    stored.write_text("huge_pages = on\n")
    assert has_huge_pages(launch(*python, config=stored)) == ON_REQUEST
    assert has_huge_pages(launch(*octave, GLIBC_TUNABLES=THEIRS)) == ON_REQUEST
    assert not has_huge_pages(launch("--huge-pages=auto", *python, config=stored))
    assert not has_huge_pages(launch("--no-huge-pages", *octave))
    assert not has_huge_pages(launch(machine.LAUNCHER, "--no-huge-pages", *octave))
    assert not has_huge_pages(launch(*octave, GLIBC_TUNABLES="glibc.malloc.hugetlb=0"))
    assert not has_huge_pages(launch(*octave, via="preload"))


def test_the_second_start_keeps_the_name_arguments_input_and_parent(launch, run):
    if Path(machine.host("octave-cli")).read_bytes().startswith(b"#!"):
        pytest.skip("Octave is behind a wrapper, which would be the process that has the name")
    script = run.cwd / "my-script"
    script.write_text(
        f"#!{machine.host('octave-cli')} -qfH\n"
        "printf('%s|', fileread('/proc/self/comm'), argv(){:}, fgetl(stdin), num2str(getppid()));"
    )
    script.chmod(0o755)
    assert launch(script, "a b", "c", stdin="in\n") == f"my-script\n|a b|c|in|{os.getpid()}|"


@pytest.mark.parametrize("name", ["octave-cli", "octave"])
def test_octave_starts_once_unless_it_is_behind_a_script(run, name):
    if not ON_REQUEST or Path(machine.host(name)).read_bytes().startswith(b"#!"):
        pytest.skip("needs huge pages on request, and Octave's own executable")

    def starts(*command):
        said = run(command, via="launcher", GLIBC_TUNABLES=None, LD_DEBUG="files").stderr
        return len(re.findall(r"calling init: \S*/liboctinterp", said))

    command = [machine.host(name), "--norc", "--no-window-system", "--eval", "1;"]
    assert (starts(*command), starts("env", *command)) == (1, 2)


@pytest.mark.parametrize("binding", [{"OMP_PROC_BIND": "true"}, {"OMP_PLACES": "threads"}])
def test_openmp_keeps_all_its_cores(run, binding):
    command = ["env", *machine.octave(), "--eval", "1;"]

    def places(via):
        said = run(command, via=via, OMP_DISPLAY_ENV="true", **binding).stderr
        return re.findall(r"OMP_PLACES = .*", said)

    assert places("launcher") == places("plain") != []


def test_a_library_that_is_loaded_late_starts_nothing_again(launch):
    code = f"cat('once'); dyn.load('{machine.LIBRARY}')"
    assert launch("env", "-u", "LD_PRELOAD", *machine.rscript(), "-e", code) == "once"


UNTOUCHED = {
    "Debian's eye": ("debian", "import numpy; x = numpy.eye(8000)"),
    "pip's eye": ("pip", "import numpy; x = numpy.eye(8000)"),
    "lzma": (
        "pip",
        "import lzma; data = lzma.compress(b'a', filters=[{'id': 33, 'dict_size': 1 << 23}]); "
        "all = [lzma.LZMADecompressor() for _ in range(100)]; [d.decompress(data) for d in all]",
    ),
}


@pytest.mark.parametrize(("flavour", "code"), UNTOUCHED.values(), ids=UNTOUCHED)
def test_python_keeps_its_plain_memory_use(launch, flavour, code):
    command = [*machine.python(flavour), "-c", code + "; print(open('/proc/self/status').read())"]

    def peak_kib(via):
        status = launch(*command, via=via, NUMPY_MADVISE_HUGEPAGE=0)
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1])

    assert peak_kib("launcher") <= 1.1 * peak_kib("plain")


# Prints the mapping of the block into which it copies.
TRANSPOSE = """
import ctypes, re, sys
import numpy as np
ctypes.CDLL("libopenblas.so.0", ctypes.RTLD_GLOBAL)
c, n = ctypes.CDLL(None, use_errno=True), 2048
a = np.ones((2 * n, n))
a[:40] @ a[:n, :40]
c.malloc.restype = ctypes.c_void_p
block, rows, offset = c.malloc(int(sys.argv[1]) << 20), *map(int, sys.argv[2:])
for row in range(rows):
    x, y = a.ctypes.data + 8 * row, block + offset + 16 * n * row
    ctypes.set_errno(0)
    c.cblas_dcopy(2 * n, ctypes.c_void_p(x), n, ctypes.c_void_p(y), 1)
    assert ctypes.get_errno() == 0
for found in re.finditer(r"(?ms)^(\\w+)-(\\w+) .*?^VmFlags.*?$", open("/proc/self/smaps").read()):
    if int(found[1], 16) <= block < int(found[2], 16):
        print(found[0])
"""


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
@pytest.mark.parametrize(
    ("mib", "rows", "offset", "options", "expected"),
    [
        (70, 100, 0, {}, True),
        (70, 100, 0, {"huge_pages": "off"}, False),
        (70, 100, 0, {"route_dgemm": "cpu"}, False),
        (70, 10, 0, {}, False),
        (70, 100, 4096, {}, False),
        (700, 100, 0, {}, False),
    ],
    ids=["filled", "off", "no GPU in use", "a few rows", "inside a block", "a far larger block"],
)
def test_a_block_that_strided_copies_fill_gets_them(launch, mib, rows, offset, options, expected):
    command = [*machine.python(), "-c", TRANSPOSE, mib, rows, offset]
    options = {"route_dgemm": "gpu", "OPENBLAS_NUM_THREADS": 2, "threads": 2} | options
    smaps = launch(*command, NUMPY_MADVISE_HUGEPAGE=0, **options)
    assert has_huge_pages(smaps) == (expected and MODES.exists())


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_a_kernel_that_refuses_the_advice_leaves_errno_alone(launch, run):
    code = "#include <errno.h>\nint madvise(void) { errno = EINVAL; return -1; }"
    old_kernel = build_library(run.cwd / "old.so", code)
    command = [*machine.python(), "-c", TRANSPOSE, 70, 100, 0]
    launch(*command, route_dgemm="gpu", OPENBLAS_NUM_THREADS=2, threads=2, LD_PRELOAD=old_kernel)
