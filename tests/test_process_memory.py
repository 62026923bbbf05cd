"""A program that fits into its memory limit without liftblas also fits with it."""

import os
import re
import subprocess
from pathlib import Path

import pytest

import machine
from harness import build

MIB = 1 << 20
LIMIT = 1536 * MIB

# `leave` takes up the cgroup's memory but for so many MiB. The stand-in's device memory is the
# host's, so a solve takes 256 MiB for that, and as much again for its undo copy.
PRELUDE = f"""
import mmap, sys
import numpy as np
from scipy.linalg import blas, lapack

def take(size):
    memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    np.frombuffer(memory, np.uint8)[::4096] = 1
    return memory

def leave(mib):
    (line,) = [line for line in open("/proc/self/status") if line.startswith("RssAnon")]
    return take({LIMIT} - (int(line.split()[1]) << 10) - (mib << 20))

def right_sides(columns=1 << 21):
    return np.ones((16, columns), order="F")

def solve(b):
    before = b[0, 0]
    lapack.dtrtrs(2 * np.eye(16), b, overwrite_b=True)
    assert b.min() == b.max() == before / 2

def multiply(c):
    a, b = np.ones((len(c), 1)), np.ones((1, c.shape[1]))
    blas.dgemm(1, a, b, beta=1, c=c, overwrite_c=True)
    assert c.min() == c.max() > 0
"""
STARTED = "solve(right_sides(16)); "


@pytest.fixture
def limited(run, tmp_path):
    """Runs Python in a new cgroup below this process's own, and returns the reasons."""
    python = machine.python(module="scipy")
    groups = Path("/proc/self/cgroup").read_text()
    version1 = re.search(r":memory:/(.*)", groups)
    own = f"memory/{version1[1]}" if version1 else re.search(r"::/(.*)", groups)[1]
    folder = Path("/sys/fs/cgroup", own, f"liftblas-test-{os.getpid()}")

    def reasons(code, **options):
        command = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', folder / "cgroup.procs", *python]
        options |= {"route": "gpu", "gpu": "standin", "OPENBLAS_NUM_THREADS": 1}
        result = run([*command, "-c", PRELUDE + code], **options)
        assert result.warnings == []
        return [call.reason for call in result.trace]

    try:
        folder.mkdir()
    except OSError as error:
        pytest.skip(f"cannot make a cgroup: {error}")
    try:
        limit = folder / ("memory.limit_in_bytes" if version1 else "memory.max")
        if not limit.exists():
            pytest.skip("the memory controller is not delegated")
        limit.write_text(str(LIMIT))
        yield reasons
    finally:
        folder.rmdir()


@pytest.mark.parametrize("verify", ["off", "on"])
def test_an_undo_copy_that_does_not_fit_sends_the_call_to_the_cpu(limited, verify):
    code = "b = right_sides(); ballast = leave(400); solve(b); solve(right_sides(16))"
    assert limited(STARTED + code, verify=verify) == ["route", "no_memory", "route"]


@pytest.mark.parametrize(("fill", "reason"), [("ones", "route"), ("zeros", "no_memory")])
def test_an_undo_copy_leaves_room_for_the_untouched_output(limited, fill, reason):
    code = f"b = np.{fill}((16, 1 << 21), order='F'); ballast = leave(720); solve(b)"
    assert limited(STARTED + code) == ["route", reason]


def test_a_copy_for_verify_that_does_not_fit_sends_the_call_to_the_cpu(limited):
    code = "c = np.ones((6000, 6000), order='F'); ballast = leave(200); multiply(c)"
    assert limited(STARTED + code, verify="on", gpu_memory="32M") == ["route", "no_memory"]


def test_a_kept_copy_yields_to_the_program_and_is_not_counted_on(limited):
    code = "b = right_sides(); solve(b); solve(b); ballast = take(800 << 20); solve(b)"
    assert limited(code) == ["route", "route", "no_memory"]


def test_file_cache_counts_as_free(limited):
    code = """
with open("cached", "wb") as file:
    file.truncate(1400 << 20)
with open("cached", "rb") as file:
    while file.read(1 << 20):
        pass
solve(right_sides())
"""
    assert limited(code) == ["route"]


@pytest.mark.parametrize(("fill", "reason"), [("ones", "route"), ("zeros", "no_memory")])
def test_cuda_starts_only_if_the_untouched_output_fits_too(limited, fill, reason):
    code = f"c = np.{fill}((6000, 6000), order='F'); c.sum(); ballast = leave(850); multiply(c)"
    assert limited(code, gpu_memory="32M") == [reason]


# Any machine can do this: the program finds the file `meminfo` in the place of the kernel's.
MADE_UP_MEMINFO = r"""
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>

int open(const char *path, int flags, ...)
{
    va_list rest;

    va_start(rest, flags);
    return openat(AT_FDCWD, strcmp(path, "/proc/meminfo") ? path : "meminfo", flags,
                  va_arg(rest, int));
}
"""


@pytest.fixture
def with_free(run, tmp_path):
    """Gives the options of a run on a machine that has so many MiB available."""
    library = tmp_path / "meminfo.so"
    command = ["cc", "-shared", "-fPIC", "-U_FORTIFY_SOURCE", "-xc", "-", "-o", library]
    subprocess.run(command, input=MADE_UP_MEMINFO, text=True, check=True)

    def options(mib):
        (run.cwd / "meminfo").write_text(f"MemAvailable: {mib << 10} kB\n")
        return {"LD_PRELOAD": library, "gpu": "standin", "OPENBLAS_NUM_THREADS": 1}

    return options


@pytest.mark.parametrize(
    ("mib", "options"),
    [
        (500, {"route": "gpu"}),
        (500, {"warm": "on"}),
        (2000, {"route": "gpu", "MPI_LOCALRANKID": 1, "MPI_LOCALNRANKS": 4}),
    ],
    ids=["forced", "warm", "ranks"],
)
def test_cuda_does_not_start_without_room(run, with_free, mib, options):
    result = run(machine.multiply(1000, 1000, 1000), **with_free(mib), **options)
    assert (result.reasons(), result.warnings, result.standin) == ({"no_memory": 1}, [], [])
    run(machine.multiply(1000, 1000, 1000), **with_free(2 * mib), **options).assert_offloaded(
        "dgemm"
    )


SET_FREE = """
def set_free(mib):
    with open("meminfo", "w") as file:
        file.write(f"MemAvailable: {mib << 10} kB")
"""


def python(run, code, **options):
    result = run([*machine.python(module="scipy"), "-c", PRELUDE + SET_FREE + code], **options)
    assert result.warnings == []
    return result


def test_nor_does_it_in_the_background(run, with_free):
    result = python(
        run, "for _ in range(40): np.ones((900, 900)) @ np.ones((900, 900))", **with_free(500)
    )
    assert (set(result.reasons()), result.standin) == ({"startup", "no_memory"}, [])


def test_cuda_starts_once_there_is_room_and_products_need_no_more(run, with_free):
    code = """
def many_products():
    for _ in range(20):
        np.ones((500, 500)) @ np.ones((500, 500))

many_products(); set_free(1000); many_products()
set_free(100); solve(right_sides(16)); many_products()
"""
    result = python(run, code, route="gpu", **with_free(500))
    reasons = [call.reason for call in result.trace]
    assert reasons[:20] == ["no_memory"] * 20
    assert reasons[39:] == ["route", "no_memory"] + ["route"] * 20


def test_a_second_card_is_left_for_later_without_room(run, with_free):
    code = "multiply(np.ones((600, 600), order='F'))"
    code = f"{STARTED}set_free(400); {code}; set_free(1000); {code}"
    result = python(run, code, route="gpu", tile=64, STANDIN_DEVICES=2, **with_free(1000))
    assert [call.where for call in result.trace] == ["gpu"] * 3
    assert ["cards=2" in call.extra for call in result.calls("dgemm")] == [False, True]


# Prints the page faults of filling and freeing three blocks of 12 MiB for the second time.
TEMPORARIES = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
void dgemm_();
static long faults(void) {
    struct rusage before, after;
    char *volatile blocks[3];
    getrusage(RUSAGE_THREAD, &before);
    for (int i = 0; i < 3; i++)
        memset(blocks[i] = malloc(12 << 20), 1, 12 << 20);
    for (int i = 0; i < 3; i++)
        free(blocks[i]);
    getrusage(RUSAGE_THREAD, &after);
    return after.ru_minflt - before.ru_minflt;
}
int main(void) {
    int n = 1;
    double x = 1, y = 0;
    dgemm_("N", "N", &n, &n, &n, &x, &x, &n, &x, &n, &x, &y, &n);
    faults();
    printf("%ld", faults());
}
"""


@pytest.mark.parametrize(
    ("options", "is_reused"),
    [
        ({"route": "gpu"}, True),
        ({"route": "cpu"}, False),
        ({"route": "gpu", "MALLOC_MMAP_THRESHOLD_": 1 << 17}, False),
    ],
    ids=["GPU in use", "no GPU call", "the user's threshold"],
)
def test_a_loops_temporaries_are_reused(run, options, is_reused):
    if machine.sanitizer_runtimes():
        pytest.skip("the sanitizer has its own malloc")
    program = build(run, TEMPORARIES, "-D_GNU_SOURCE", "-l:libopenblas.so.0")
    result = run([program], **options)
    assert [call.where for call in result.trace] == [options["route"]]
    assert (int(result.stdout) < 10) == is_reused
