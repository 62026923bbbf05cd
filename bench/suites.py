"""The suites: which cases, against whom."""

from dataclasses import dataclass
from itertools import product

from cases import LEVEL3, ROUTINES

# The usual winner comes first, so that the others can be cut short.
NVBLAS = "nvblas-8192pin nvblas-4096pin nvblas-2048pin nvblas-8192 nvblas-2048"
EVERYONE = f"lift resident {NVBLAS} cpu"
ROUTES = "route-cpu route-gpu auto auto-tuned"


@dataclass(frozen=True)
class Suite:
    cases: list[str]
    contenders: str
    table: str = "speed"
    trace: bool = True  # off where calls are so short that tracing would show in their time
    must_offload: bool = False
    rounds: int = 1  # the contenders take turns, and the best round counts
    driver_options: str = ""
    threads: int = 0  # of the CPU BLAS under liftblas, if not those of the whole run


def each(names: str, sizes: str) -> list[str]:
    return [f"{name}:n={n}" for n, name in product(sizes.split(), names.split())]


def within(program: str, rows: str) -> list[str]:
    return [f"{program}.{row}" for row in rows.split()]


def every_routine() -> list[str]:
    """In each type, through Fortran and, for Level 3, row-major CBLAS. Level 2 is left out: the
    driver writes the matrix anew before each call, so none of those would go to a card."""
    cases = []
    for name, routine in ROUTINES.items():
        if name in LEVEL3:
            n, interfaces = 2500, ["", ",cblas=row"]
        else:
            iterates = routine.serial_ns >= 0.1 and "con" not in name
            n, interfaces = 600 if iterates else 2000, [""]
        options = f"n={n}"
        if "nrhs" in routine.keys:
            options += f",nrhs={n}"
        if name == "gemmt":  # the form that cuBLAS has
            options += ",transb=T"
        cases += [f"{t}{name}:{options}{way}" for t, way in product(routine.types, interfaces)]
    return cases


GEMM = """
    dgemm:n=1500 dgemm:n=3001 sgemm:n=6001 dgemm:n=10000
    dgemm:n=4096,transa=T dgemm:n=4096,transb=T dgemm:n=4096,transa=T,transb=T
    dgemm:n=4096,beta=1 sgemm:n=8192,beta=1 dgemm:n=4096,pad=3 sgemm:n=5000,pad=7
    dgemm:n=4096,cblas=row dgemm:n=4096,fresh=1
    cgemm:n=4096 zgemm:n=2048 zgemm:n=4096,transa=C
    sgemm:m=2000,n=5000,k=3000 dgemm:m=2000,n=5000,k=3000
    sgemm:m=262144,n=2048,k=2048 sgemm:m=2048,n=2048,k=262144 sgemm:m=2048,n=262144,k=2048
    dgemm:m=2048,n=262144,k=2048
"""

OTHER_LEVEL3 = """
    dsymm:n=2048 chemm:n=2048,uplo=U dsyrk:n=2048 zherk:n=2048,transa=C ssyr2k:n=2048,beta=1
    zher2k:n=2048 dtrmm:n=2048,uplo=U dtrsm:n=2048
    ssymm:n=4096,side=R zhemm:n=4096,beta=1 dsyrk:n=4096,uplo=U,transa=T cherk:n=4096,beta=1
    dsyr2k:n=4096 cher2k:n=4096,uplo=U ztrmm:n=4096,transa=C strsm:n=4096,side=R,uplo=U
    dtrsm:n=4096,diag=U dgemmt:n=4096,transb=T
    dsymm:n=8192,uplo=U chemm:n=8192,side=R ssyrk:n=8192,beta=1 zherk:n=8192,uplo=U
    dsyr2k:n=8192,transa=T cher2k:n=8192 strmm:n=8192,side=R dtrsm:n=8192,uplo=U,transa=T
    dsymm:n=16384 dsyrk:n=16384 ssyr2k:n=16384,uplo=U dtrmm:n=16384 dtrsm:n=16384,side=R
    dsymm:m=5003,n=2711,pad=1 dsyrk:n=2500,k=30011,transa=T ssyrk:n=9001,k=1777
    zher2k:n=3100,k=2203,beta=1 dtrmm:m=2903,n=11003,diag=U ctrsm:m=6007,n=3301,pad=5
"""

LAPACK = """
    dgetrf:n=2048 dgetrf:n=4096 dgetrf:n=8192 sgetrf:n=4096 zgetrf:n=2048
    dgetrs:n=4096,nrhs=4096 dgesv:n=4096 dgesv:n=4096,nrhs=4096 dgetri:n=4096
    dpotrf:n=2048 dpotrf:n=4096,uplo=U dpotrf:n=8192 cpotrf:n=4096
    dpotrs:n=4096,nrhs=4096 dposv:n=4096,nrhs=512 dpotri:n=4096,uplo=U
    dtrtrs:n=4096,nrhs=4096 dtrtri:n=4096
    dgeqrf:n=4096 dgeqrf:n=8192 zgeqrf:n=2048 dorgqr:n=4096 dormqr:n=4096,transa=T
    dgels:m=8192,n=2048 dgelsd:m=4096,n=2048
    dsyev:n=2048 dsyevd:n=2048 dsyevd:n=4096 dsyevd:n=2048,jobz=N dsyevr:n=2048 zheevd:n=2048
    dsygv:n=2048 dsygvd:n=2048
    dgesdd:n=2048 dgesdd:n=4096 sgesdd:m=2048,n=4096 dgesvd:m=4096,n=2048 dgesvd:n=2048,jobz=N
    dgeev:n=2048 dgeevx:n=2048,jobz=N
"""

PIVOTED = """
    dsytrf:n=6000 zhetrf:n=3000,uplo=U dsytri:n=3000 dsytrs:n=3000,nrhs=100 dsycon:n=6000
    dtrcon:n=6000 dpstrf:n=6000 dgeqp3:n=6000 dgeqp3:m=50000,n=500 dgelsy:m=6000,n=2000
    dgeqrt:n=6000 dgemqrt:n=4000 dsygvx:n=6000,range=I,iu=50 dsyevx:n=3000,range=I,iu=50
    dgehrd:n=2000 dorghr:n=2000 dtrsyl:n=2000 dggev:n=1000
    octave.sylvester:n=2000 numpy.lyapunov:n=2000 numpy.indefinite:n=6000
"""

# Far beyond the routing suite's longest side, as in a regression with millions of rows.
LONG = """
    dsyrk:n=4,k=3000000,transa=T dsyrk:n=4,k=3000000 dsyrk:n=12,k=1000000,transa=T
    dsyrk:n=12,k=1000000 dsyrk:n=60,k=200000,transa=T dsyrk:n=60,k=200000 dsyrk:n=300,k=50000
    dsyr2k:n=10,k=500000,transa=T dsyr2k:n=10,k=500000
    dgemm:m=4,n=4,k=2000000,transa=T dgemm:m=4,n=4,k=2000000,transb=T
    dgemm:m=20,n=3,k=500000,transa=T dgemm:m=50,n=50,k=150000,transb=T
    sgemm:m=100,n=10,k=200000,transa=T dgemm:m=1000000,n=4,k=4 dgemm:m=4,n=1000000,k=4
    dgemm:m=200000,n=50,k=50 dgemm:m=10,n=300000,k=50,transa=T
    dsymm:m=6,n=1000000 dsymm:m=1000000,n=6,side=R dtrmm:m=6,n=1000000 dtrmm:m=1000000,n=6,side=R
    dtrsm:m=6,n=1000000 dtrsm:m=1000000,n=6,side=R
    dgetrs:n=6,nrhs=500000 dgesv:n=6,nrhs=500000 dpotrs:n=6,nrhs=500000 dposv:n=6,nrhs=500000
    dtrtrs:n=6,nrhs=500000 dgetrf:m=500000,n=8
    dgeqrf:m=500000,n=8 dgeqrf:m=100000,n=60 dgeqrf:m=8,n=500000 dorgqr:m=500000,n=8
    dormqr:m=500000,n=2,k=8,transa=T dgels:m=500000,n=8 dgelsd:m=500000,n=8 dgelsd:m=100000,n=60
    dgesdd:m=500000,n=8 dgesdd:m=500000,n=8,jobz=N dgesdd:m=8,n=300000 dgesdd:m=8,n=300000,jobz=N
    dgesvd:m=500000,n=8 dgesvd:m=500000,n=8,jobz=N dgesvd:m=8,n=300000 dgesvd:m=8,n=300000,jobz=N
"""

FACTORIZATIONS = "product:n=4096 gram:n=4096 solve:n=4096 inverse:n=4096 chol:n=4096"
HOSTS = [
    *within("octave", f"{FACTORIZATIONS} qr:n=4096 eigen:n=2048 svd:n=2048"),
    *within("r", f"{FACTORIZATIONS} eigen:n=2048 svd:n=2048 pca:n=1000"),
    *within("numpy", f"{FACTORIZATIONS} qr:n=4096 eigen:n=4096 svd:n=4096"),
]

# `cold=N`: the first N calls of a new process. `whole=1`: the process from start to exit.
WORKLOADS = [
    # The matrix tests of R-benchmark-25, at its sizes.
    *within("r", "gram:n=2800 regression:n=3000 values:n=640 det:n=2500 chol:n=3000"),
    *within("r", "inverse:n=1600 regression:n=3000,cold=1"),
    *within("octave", "expm:n=200 expm:n=2048 expm:n=2048,cold=1"),
    *each("numpy.product numpy.sproduct", "2048 4096 8192"),
    *each("numpy.pca numpy.ridge numpy.expm numpy.network", "128 2048"),
    *each("numpy.process", "300 6000"),
    *within("numpy", "ridge:n=128,cold=1 pca:n=2048,cold=1 process:n=6000,cold=1"),
    *within("numpy", "network:n=2048,cold=1"),
]

NO_GAIN = "small:n=100000,whole=1 vector:n=2000,whole=1 thin:n=2000,whole=1 product:n=1000,whole=1"

SUITES = {
    "gemm": Suite(
        each("sgemm dgemm", "1024 2048 4096 8192 16384") + GEMM.split(),
        EVERYONE,
        must_offload=True,
    ),
    "level3": Suite(OTHER_LEVEL3.split(), EVERYONE, must_offload=True),
    "every": Suite(every_routine(), EVERYONE, driver_options=",enough=10"),
    "capped": Suite(["dgemm:n=32768,reps=1"], "lift lift-4G", must_offload=True),
    "lapack": Suite(LAPACK.split(), "lift resident cpu", must_offload=True),
    "pivoted": Suite(PIVOTED.split(), "lift cpu", must_offload=True),
    "overhead": Suite(
        within("overhead", "fortran cblas fortran_gemv cblas_gemv fortran_copy cblas_copy true"),
        "lift cpu",
        "extra",
        trace=False,
        rounds=3,
    ),
    "octave": Suite(
        ["octave.headline:n=16384,cold=2"],
        "lift lift-warm nvblas-8192pin nvblas-2048 cpu",
        must_offload=True,
    ),
    "hosts": Suite(HOSTS, "lift cupy nvblas-8192pin cpu"),
    "numpy": Suite(
        each("numpy.solve numpy.inverse numpy.chol numpy.qr numpy.eigen", "3000 4096 5000"),
        "lift cpu",
    ),
    # 30000 x 500, 500000 x 300, 200000 x 300 and 4000 x 1300.
    "linpack": Suite(within("r", "lm:n=500 aliased:n=300 glm:n=300 qrsolve:n=1300"), "lift cpu"),
    "workloads": Suite(WORKLOADS, "lift cupy nvblas-8192pin cpu", trace=False),
    # The cases of these two are drawn by cases.random_cases.
    "routing": Suite([], ROUTES, "routing", rounds=2, driver_options=",enough=3"),
    "routing-2": Suite([], ROUTES, "routing", rounds=2, driver_options=",enough=3", threads=2),
    "long": Suite(LONG.split(), ROUTES, "routing", driver_options=",reps=1"),
    "nogain": Suite(
        [case for host in ("octave", "r", "numpy") for case in within(host, NO_GAIN)],
        "lift cpu",
        "extra",
        trace=False,
        rounds=3,
    ),
}
