"""Hosts that bring a part of BLAS: R's libRblas and libRlapack, and MKL within PyTorch.

The mocks have the names of the real ones, and pass each call on to OpenBLAS.
"""

import pytest
from test_own_names import build_library

import machine

# Those for real doubles. R has none in single precision, and neither has any of CBLAS's.
R_BLAS = """dasum daxpy dcopy ddot dgbmv dgemm dgemv dger dnrm2 drot drotg drotm drotmg dsbmv dscal
dsdot dspmv dspr dspr2 dswap dsymm dsymv dsyr dsyr2 dsyr2k dsyrk dtbmv dtbsv dtpmv dtpsv dtrmm dtrmv
dtrsm dtrsv idamax"""
R_LAPACK = "dgesv dgetrf dgetrs dlarfg dlascl dlaswp ilaver"  # and 400 more
TORCH = """daxpy dcopy ddot dgeev dgels dgelsd dgelss dgelsy dgemm dgemv dgeqrf dgesdd dgetrf dgetrs
dorgqr dormqr dpotrf dpotri dpotrs dscal dsyevd dsytrf dsytrs dtrsm ilaenv"""
MKL = "int MKL_Get_Max_Threads(void) { return 1; }\n"

SOLVES = machine.ROOT / "tests/clients/solves.c"
ROUTINES = ["dgemm", "dgetrf", "dgetrs"]
OPENBLAS = {4: "libopenblas.so.0", 8: "libopenblas64.so.0"}
HEAD = """
#include <dlfcn.h>
#define ALL(T) T a, T b, T c, T d, T e, T f, T g, T h, T i, T j, T k, T l, T m
#define DEFINE(name) double name(ALL(void *)) { return ((double (*)(ALL(void *))) \
    dlsym(dlopen(BACK_END, RTLD_LAZY | RTLD_DEEPBIND), #name))(ALL()); }
"""


def definitions(names, int_bytes):
    machine.system_file(OPENBLAS[int_bytes])
    lines = "".join(f"DEFINE({name}_)\n" for name in names.split())
    return f'#define BACK_END "{OPENBLAS[int_bytes]}"\n{HEAD}{lines}'


def aliases(names):
    line = 'double {}(ALL(void *)) __attribute__((alias("{}_")));\n'
    return "".join(line.format(alias, n) for n in names.split() for alias in (n, n.upper()))


def r_blas(run, int_bytes):
    return build_library(run.cwd / "libRblas.so", definitions(R_BLAS, int_bytes))


def r_module(run, int_bytes):
    blas = r_blas(run, int_bytes)
    lapack = build_library(run.cwd / "libRlapack.so", definitions(R_LAPACK, int_bytes))
    return build_library(
        run.cwd / "lapack.so", "", SOLVES, f"-DOWN_BYTES={int_bytes}", blas, lapack
    )


def torch(run, int_bytes, rest=None):
    source = definitions(TORCH, int_bytes) + (rest or MKL + aliases(TORCH))
    return build_library(run.cwd / "libtorch_cpu.so", source, SOLVES, f"-DOWN_BYTES={int_bytes}")


def solve(run, module, **options):
    """OpenBLAS would print a line about an invalid call."""
    code = f"import ctypes; print(ctypes.CDLL({str(module)!r}).count_wrong())"
    result = run([*machine.python(), "-c", code], **options)
    assert (result.stdout, result.stderr) == ("0\n", "")
    return result


@pytest.mark.parametrize("host", [r_module, torch])
@pytest.mark.parametrize("int_bytes", [4, 8])
@pytest.mark.parametrize("route", ["gpu", "cpu"])
def test_a_product_and_a_solve(run, host, int_bytes, route):
    result = solve(run, host(run, int_bytes), route=route)
    assert result.warnings == []
    assert [(c.routine, c.sizes["n"], c.where, c.reason) for c in result.trace] == [
        (routine, 40, route, "route") for routine in ROUTINES
    ]


@pytest.mark.parametrize("rest", [MKL, aliases(TORCH)], ids=["not MKL's routine", "no MKL"])
def test_a_part_of_blas_alone_proves_nothing(run, rest):
    assert solve(run, torch(run, 4, rest), route="gpu").trace == []


def test_a_wide_library_is_kept_apart_from_rs(run):
    """Its LAPACK calls BLAS by names that libRblas has too, at the other width."""
    machine.system_file(OPENBLAS[8])
    code = f"""
import ctypes as c
c.CDLL({str(r_blas(run, 4))!r}, c.RTLD_GLOBAL)
n, info, a = c.byref(c.c_int64(2)), c.byref(c.c_int64()), (c.c_double * 4)(1, 0, 2, 4)
c.CDLL(None).dgetri_64_(n, a, n, (c.c_int64 * 2)(2, 2), (c.c_double * 2)(), n, info)
print(*a)
"""
    result = run([*machine.python(), "-c", code], route="cpu", LD_DEBUG="bindings")
    assert result.stdout == "-0.5 0.25 1.0 0.0\n"
    assert f"{OPENBLAS[8]} [0] to {run.cwd}/libRblas.so" not in result.stderr
