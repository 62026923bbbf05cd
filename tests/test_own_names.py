"""A name that the program's own library defines with another meaning works as without liftblas."""

import subprocess

import pytest

import machine

LOAD = machine.CLIENTS / "load"
OPENBLAS = ["-Wl,--no-as-needed", "-l:libopenblas.so.0"]


def library(name):
    return machine.CLIENTS / f"lib{name}.so"


def build(path, source, *flags):
    command = ["cc", "-O2", "-xc", "-", "-xnone", "-o", path, *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return path


def build_library(path, source, *flags):
    return build(path, source, "-shared", "-fPIC", *flags)


def same_output(run, command, **options):
    """Returns what the command prints, which liftblas must not change."""
    plain = run(command, via="plain", **options).stdout
    for settings in ({"observe": False}, {"route": "gpu"}, {"cpu_blas": "libopenblas.so.0"}):
        result = run(command, **options, **settings)
        assert (result.stdout, result.warnings, result.trace) == (plain, [], []), settings
    return plain


@pytest.mark.parametrize("caller", ["own_caller", "own_caller_openblas", "own_caller_inside"])
@pytest.mark.parametrize("scope", ["start", "local", "global"])
def test_every_kind_of_argument_and_result(run, caller, scope):
    """The constructor's calls are the first, which bind; the destructor's find the bindings."""
    if scope == "start":
        output = same_output(run, [LOAD], LD_PRELOAD=library(caller))
    else:
        output = same_output(run, [LOAD, scope, library(caller), "close", library(caller)])
    assert output.count("1\n3.75 14 126 2 1 10 21\n285 11 321\n") == 2


def test_every_exported_name(run):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", machine.LIBRARY], text=True)
    hooks = ("liftblas_front", "__gmon_start__")  # not names of routines
    names = [line.split()[-1] for line in listing.splitlines() if not line.endswith(hooks)]
    own = "".join(
        f"double {name}(double x) {{ return x + {i}; }}\n" for i, name in enumerate(names)
    )
    calls = "".join(f'double {name}(double); printf("%g\\n", {name}(0.5));\n' for name in names)
    links = ["-Wl,--no-as-needed", build_library(run.cwd / "own.so", own), *OPENBLAS]
    program = build(run.cwd / "main", f"#include <stdio.h>\nint main() {{ {calls} }}", *links)
    assert same_output(run, [program]).split() == [f"{i}.5" for i in range(len(names))]


BY_VALUE = """
void dgemm_(char *, char *, int *, int *, int *, double *, double *, int *, double *, int *,
            double *, double *, int *);
double dgemm(int n, double alpha, double *a)
{
    double beta = 0, c[4];
    dgemm_("N", "N", &n, &n, &n, &alpha, a, &n, a, &n, &beta, c, &n);
    return c[3];
}
"""
# With these, and its own dgemm_, the library is a whole BLAS with a second interface, as ACML is.
WHOLE = f"""
#include "{machine.ROOT}/tests/support/providers/complete.c"
#include "{machine.ROOT}/tests/support/providers/fortran_only.c"
"""
CALLS_BY_VALUE = """
double dgemm(int n, double alpha, double *a);
int main() { return dgemm(2, 0.5, (double[]){1, 2, 3, 4}) != 11; }
"""


@pytest.mark.parametrize("name", ["dgemm", "DGEMM"])
@pytest.mark.parametrize("whole", [False, True], ids=["links a BLAS", "is a BLAS"])
def test_what_a_wrapper_passes_on_is_offloaded(run, whole, name):
    (run.cwd / "whole.c").write_text(WHOLE)
    rest = [run.cwd / "whole.c"] if whole else OPENBLAS
    wrapper = build_library(run.cwd / "wrapper.so", BY_VALUE.replace("dgemm(", f"{name}("), *rest)
    program = build(run.cwd / "main", CALLS_BY_VALUE.replace("dgemm", name), wrapper)
    result = run([program], route="gpu")
    assert [(c.routine, c.where) for c in result.trace] == [("dgemm", "gpu")]


PLUGIN = """
#include <stdio.h>
__attribute__((noinline)) float sgemm(float x) {{ return x * {factor}; }}
__attribute__((constructor)) static void start(void) {{ printf("%g\\n", sgemm(2)); }}
"""


def test_plugins_keep_their_own_and_can_be_reloaded(run):
    three, five = (build_library(run.cwd / f"{n}.so", PLUGIN.format(factor=n)) for n in (3, 5))
    steps = ["local", three, "close", three, "local", five, "local", three]
    assert same_output(run, [LOAD, *steps]).split() == ["6", "10", "6"]


def test_a_plugin_that_is_rebuilt_is_looked_up_again(run):
    """It comes back with its path, address and size, but its sgemm has moved."""
    filler = "float filler(float x) { return -x; }"
    for n, parts in (3, "{0}{1}"), (5, "{1}{0}"):
        source = parts.format(PLUGIN.format(factor=n), filler)
        build_library(run.cwd / f"{n}.so", source, "-fno-toplevel-reorder")
    source = """
#include <dlfcn.h>
#include <unistd.h>
void use(char *file) { unlink("p.so"); symlink(file, "p.so"); dlclose(dlopen("./p.so", RTLD_NOW)); }
int main() { use("3.so"); use("5.so"); }
"""
    assert same_output(run, [build(run.cwd / "main", source)]).split() == ["6", "10"]


def test_a_plugin_keeps_its_own_beside_a_blas_in_another(run):
    steps = ["local", library("uses_a32"), "call", library("uses_a32"), "dgemm_", 32]
    steps += ["close", library("uses_a32"), "local", library("own_caller_inside")]
    assert run([LOAD, *steps]).stdout == run([LOAD, *steps], via="plain").stdout


def test_a_lone_dgemm_with_the_true_meaning_is_only_forwarded(run):
    source = f'#include "{machine.ROOT}/tests/clients/provider.c"'
    lone = build_library(
        run.cwd / "lone.so", source, '-DPROVIDER="lone"', "-DOWN_BYTES=4", "-DISAMAX"
    )
    module = library("uses_nothing")
    steps = ["global", lone, "local", module, "call", module, "dgemm_", 32]
    assert same_output(run, [LOAD, *steps]) == "lone\n"
