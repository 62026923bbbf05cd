"""A forwarded call reaches the BLAS that it would have reached without liftblas, at its width.

clients/load takes the steps. A mock BLAS, blas_<name>, prints its name for each call that it
serves; uses_<name> and tail_<name> are modules that link it.
"""

import re
import subprocess

import pytest

import machine

OWN_WIDTH = ["dgemm_", "dgemm", "DGEMM", "cblas_dgemm"]
FIXED_WIDTH = {
    "dgemm_64_": 64,
    "dgemm_64": 64,
    "DGEMM_64": 64,
    "cblas_dgemm_64": 64,
    "scipy_dgemm_": 32,
    "scipy_dgemm_64_": 64,
    "cblas_dgemm64_": 64,
    "scipy_cblas_dgemm": 32,
    "scipy_cblas_dgemm64_": 64,
}
SPELLINGS = [
    *((name, "a32", 32) for name in OWN_WIDTH),
    *((name, "c64", 64) for name in OWN_WIDTH),
    *((name, "c64" if bits == 32 else "a32", bits) for name, bits in FIXED_WIDTH.items()),
]
SIZES = {"m": 24, "n": 20, "k": 16}


def library(name):
    return machine.CLIENTS / f"lib{name}.so"


def load(steps):
    """The command for steps such as "local uses_a32; call uses_a32 dgemm_ 32"."""
    command = [machine.CLIENTS / "load"]
    for verb, name, *rest in map(str.split, steps.split(";")):
        command += [verb, library(name), *rest]
    return command


def call(module, name="dgemm_", bits=32):
    return f"call {module} {name} {bits}"


def both_interfaces(module, bits=32):
    return f"{call(module, 'dgemm_', bits)}; {call(module, 'cblas_dgemm', bits)}"


A, B, C, D = "uses_a32", "uses_b32", "uses_c64", "uses_d64"

# name: (steps, the providers that serve the calls)
BINDINGS = {
    "local": (f"local {A}; {both_interfaces(A)}", "a32 a32"),
    "two locals": (f"local {A}; local {B}; {call(B)}; {call(A)}; {call(B)}", "b32 a32 b32"),
    "second loaded after a call": (f"local {A}; {call(A)}; local {B}; {call(B)}", "a32 b32"),
    "global comes first": (f"global blas_a32; local {B}; {call(B)}", "a32"),
    "global comes too late": (f"local noplt_b32; global blas_a32; {call('noplt_b32')}", "b32"),
    "no PLT": (f"local {A}; local noplt_b32; {call('noplt_b32')}; {call(A)}", "b32 a32"),
    "linked by the parent": (f"local {A}; local bundle_b32; {call('uses_nothing')}", "b32"),
    "tail call": (f"local tail_a32; {both_interfaces('tail_a32')}", "a32 a32"),
    "tail call, 64-bit": (f"local tail_c64; {both_interfaces('tail_c64', 64)}", "c64 c64"),
    "tail call beside an unused BLAS": (
        f"local blas_c64; local tail_a32; {call('tail_a32')}",
        "a32",
    ),
    "tail call, importers agree": (
        f"local blas_c64; local {A}; local tail_a32; {call('tail_a32')}",
        "a32",
    ),
    "both widths": (
        f"local {A}; local {C}; {both_interfaces(C, 64)}; {both_interfaces(A)}",
        "c64 c64 a32 a32",
    ),
    "both widths, no ilaver": (
        f"local {D}; local {B}; {both_interfaces(B)}; {both_interfaces(D, 64)}",
        "b32 b32 d64 d64",
    ),
    "closed and replaced": (
        f"local {A}; {call(A)}; close {A}; local {C}; {call(C, bits=64)}",
        "a32 c64",
    ),
}


@pytest.mark.parametrize("name", BINDINGS)
def test_forwarded_as_the_dynamic_linker_would(run, name):
    steps, providers = BINDINGS[name]
    assert run(load(steps), via="plain").stdout.split() == providers.split()
    for options in ({"observe": False}, {"route": "cpu"}, {"route": "gpu", "gpu": "none"}):
        assert run(load(steps), **options).stdout.split() == providers.split(), options


@pytest.mark.parametrize("name", BINDINGS)
def test_offloaded_at_the_right_width(run, name):
    steps, providers = BINDINGS[name]
    result = run(load(steps), route="gpu", gpu="standin")
    assert result.stdout == ""
    assert [c.sizes for c in result.calls("dgemm", "gpu")] == [SIZES] * len(providers.split())


def test_a_blas_loaded_at_start_serves_everyone(run):
    result = run(load(f"local {B}; {call(B)}"), LD_PRELOAD=library("blas_a32"))
    assert result.stdout.split() == ["a32"]


@pytest.mark.parametrize(("name", "provider", "bits"), SPELLINGS)
def test_spelling(run, name, provider, bits):
    module = f"uses_{provider}"
    command = load(f"local {module}; {call(module, name, bits)}")
    assert run(command, observe=False).stdout.split() == [provider]

    result = run(command, route="gpu")
    assert result.stdout == ""
    assert [(c.routine, c.sizes, c.where) for c in result.trace] == [("dgemm", SIZES, "gpu")]


@pytest.mark.parametrize(("name", "provider"), [s[:2] for s in SPELLINGS if s[2] == 64])
def test_all_64_bits_are_read(run, name, provider):
    module = f"uses_{provider}"
    result = run(load(f"local {module}; wide {module} {name}"), route="gpu")
    assert result.stdout.split() == [provider]
    assert [(c.sizes["m"], c.reason) for c in result.trace] == [(2**32 + 24, "empty")]


@pytest.mark.parametrize("route", ["cpu", "gpu"])
def test_openblas_at_both_widths(run, route):
    machine.system_file("libopenblas64.so.0")
    narrow, wide = "uses_openblas", "uses_openblas64"
    steps = f"local {narrow}; local {wide}; {both_interfaces(narrow)}; {both_interfaces(wide, 64)}"
    result = run(load(steps), route=route)
    assert [(c.sizes, c.where) for c in result.trace] == [(SIZES, route)] * 4


@pytest.mark.parametrize(("route", "calls"), [("cpu", 3), ("gpu", 2)])
def test_reference_blas(run, route, calls):
    """On the CPU, its cblas_dgemm makes a call of its own to dgemm_."""
    command = load(f"local uses_nothing; {both_interfaces('uses_nothing')}")
    command[1:1] = ["global", machine.system_file("blas/libblas.so.3")]
    result = run(command, route=route)
    assert [(c.sizes, c.where) for c in result.trace] == [(SIZES, route)] * calls


def test_an_unknown_width_is_never_guessed(run):
    result = run(load(f"local uses_mute32; {both_interfaces('uses_mute32')}"), route="gpu")
    assert result.stdout.split() == ["mute32"] * 2
    assert [c.reason for c in result.trace] == ["width"] * 2


def test_a_tail_call_of_either_width_is_not_offloaded(run):
    result = run(load(f"local tail_a32; local tail_c64; {call('tail_a32')}"), route="gpu")
    assert result.stdout.split() == ["a32"]
    assert [c.reason for c in result.trace] == ["width"]


@pytest.mark.parametrize("route", ["cpu", "gpu"])
def test_no_blas_at_all_gets_the_systems(run, route):
    result = run(load(f"local uses_nothing; {both_interfaces('uses_nothing')}"), route=route)
    assert [(c.sizes, c.where) for c in result.trace] == [(SIZES, route)] * 2


@pytest.mark.parametrize(
    ("steps", "providers"),
    [
        (f"local {A}; {both_interfaces(A)}", "b32 b32"),
        (f"local uses_nothing; {call('uses_nothing')}", "b32"),
        (f"local {A}; local {C}; {call(C, bits=64)}; {call(A)}", "c64 b32"),
    ],
    ids=["over the program's", "with no other", "only at its own width"],
)
def test_cpu_blas(run, steps, providers):
    for observe in (False, True):
        result = run(load(steps), cpu_blas=library("blas_b32"), observe=observe)
        assert result.stdout.split() == providers.split()


def test_cpu_blas_serves_only_the_names_that_it_has(run):
    steps = f"local {A}; {call(A)}; {call(A, 'scipy_dgemm_64_', 64)}"
    assert run(load(steps), cpu_blas="libopenblas.so.0").stdout.split() == ["a32"]


def table(name):
    lines = (machine.ROOT / "src/abi" / name).read_text().splitlines()
    return [words for line in lines if (words := line.partition("#")[0].split())]


def test_exports_are_the_offloadable_names():
    expected = {
        pattern.format(letter + name, A=(letter + name).upper())
        for file in ("level1.txt", "level2.txt", "level3.txt", "lapack.txt")
        for name, letters, *_ in table(file)
        for letter in letters
        for interface, _, pattern in table("spellings.txt")
        if interface == "fortran" or file != "lapack.txt"
    }
    expected |= {f"{letter}{name}_" for name, letter, *_ in table("linpack.txt")}
    listing = subprocess.check_output(["nm", "-D", "--defined-only", machine.LIBRARY], text=True)
    exported = {line.split()[-1] for line in listing.splitlines()}
    assert exported == expected | {"liftblas_front", "__gmon_start__"}
    assert exported >= {*OWN_WIDTH, *FIXED_WIDTH}
    assert not exported & {"xerbla_", "dger_", "daxpy_", "ddot_", "ilaver_"}


def test_the_library_needs_glibc_alone():
    if machine.sanitizer_runtimes():
        pytest.skip("a sanitizer adds its runtime")
    dynamic = subprocess.check_output(["readelf", "-d", machine.LIBRARY], text=True)
    needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic))
    assert needed - {"libdl.so.2", "libpthread.so.0"} == {"libc.so.6"}
