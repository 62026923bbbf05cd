"""Calls LAPACK as a Fortran program would, and checks the parts of its contract that all share."""

import ctypes
import os
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from operands import DTYPES

# Lower case is read only, and upper case may be written. `ld` follows its matrix. A name that ends
# in :r is only in the real form, and one in :c only in the complex form.
SIZED_WORK = "WORK lwork RWORK:c lrwork:c IWORK liwork"
SELECTION = "vl vu il iu abstol FOUND W Z ld WORK lwork RWORK:c IWORK IFAIL"
EIGENVECTORS = "n A ld W WI:r VL ld VR ld"
SIGNATURES = {
    "getrf": "m n A ld IPIV",
    "getrs": "trans n nrhs a ld ipiv B ld",
    "getri": "n A ld ipiv WORK lwork",
    "gesv": "n nrhs A ld IPIV B ld",
    "potrf": "uplo n A ld",
    "potrs": "uplo n nrhs a ld B ld",
    "potri": "uplo n A ld",
    "lauum": "uplo n A ld",
    "posv": "uplo n nrhs A ld B ld",
    "trtrs": "uplo trans diag n nrhs a ld B ld",
    "trtri": "uplo diag n A ld",
    "gecon": "norm n a ld anorm RCOND WORK IWORK:r RWORK:c",
    "pocon": "uplo n a ld anorm RCOND WORK IWORK:r RWORK:c",
    "trcon": "norm uplo diag n a ld RCOND WORK IWORK:r RWORK:c",
    "pstrf": "uplo n A ld JPVT RANK tol RWORK",
    "sytrf": "uplo n A ld IPIV WORK lwork",
    "sysv": "uplo n nrhs A ld IPIV B ld WORK lwork",
    "sytrs": "uplo n nrhs a ld ipiv B ld",
    "sytri": "uplo n A ld ipiv WORK",
    "sycon": "uplo n a ld ipiv anorm RCOND WORK IWORK:r",
    "trsyl": "trana tranb isgn m n a ld b ld C ld SCALE",
    "geqrt": "m n nb A ld T ld WORK",
    "gemqrt": "side trans m n k nb a ld t ld C ld WORK",
    "geqp3": "m n A ld JPVT TAU WORK lwork RWORK:c",
    "gelsy": "m n nrhs A ld B ld JPVT rcond RANK WORK lwork RWORK:c",
    "gehrd": "n ilo ihi A ld TAU WORK lwork",
    "orghr": "n ilo ihi A ld tau WORK lwork",
    "syevx": f"jobz range uplo n A ld {SELECTION}",
    "sygvx": f"itype jobz range uplo n A ld B ld {SELECTION}",
    "geqrf": "m n A ld TAU WORK lwork",
    "orgqr": "m n k A ld tau WORK lwork",
    "ormqr": "side trans m n k a ld tau C ld WORK lwork",
    "gels": "trans m n nrhs A ld B ld WORK lwork",
    "gelsd": "m n nrhs A ld B ld S rcond RANK WORK lwork RWORK:c IWORK",
    "syev": "jobz uplo n A ld W WORK lwork RWORK:c",
    "syevd": f"jobz uplo n A ld W {SIZED_WORK}",
    "syevr": f"jobz range uplo n A ld vl vu il iu abstol FOUND W Z ld ISUPPZ {SIZED_WORK}",
    "sygv": "itype jobz uplo n A ld B ld W WORK lwork RWORK:c",
    "sygvd": f"itype jobz uplo n A ld B ld W {SIZED_WORK}",
    "gesvd": "jobu jobvt m n A ld S U ld VT ld WORK lwork RWORK:c",
    "gesdd": "jobz m n A ld S U ld VT ld WORK lwork RWORK:c IWORK",
    "geev": f"jobvl jobvr {EIGENVECTORS} WORK lwork RWORK:c",
    "ggev": "jobvl jobvr n A ld B ld W WI:r BETA VL ld VR ld WORK lwork RWORK:c",
    "geevx": f"balanc jobvl jobvr sense {EIGENVECTORS} ILO IHI SCALE ABNRM RCONDE RCONDV "
    "WORK lwork IWORK:r RWORK:c",
}
WORKSPACES = ("work", "rwork", "iwork")

# The workspaces whose size no query tells, from the smaller and the larger dimension.
FIXED_WORK = {
    "gecon": lambda k, _: {"work": 4 * k, "rwork": 2 * k, "iwork": k},
    "pocon": lambda k, _: {"work": 3 * k, "rwork": k, "iwork": k},
    "trcon": lambda k, _: {"work": 3 * k, "rwork": k, "iwork": k},
    "sycon": lambda k, _: {"work": 2 * k, "iwork": k},
    "sytri": lambda k, _: {"work": 2 * k},
    "pstrf": lambda k, _: {"rwork": 2 * k},
    "geqrt": lambda k, most: {"work": k * most},
    "gemqrt": lambda k, most: {"work": k * (most + 130)},
    "geqp3": lambda _, most: {"rwork": 2 * most},
    "gelsy": lambda _, most: {"rwork": 2 * most},
    "syevx": lambda k, _: {"rwork": 7 * k, "iwork": 5 * k},
    "sygvx": lambda k, _: {"rwork": 7 * k, "iwork": 5 * k},
    "syev": lambda k, _: {"rwork": 3 * k - 2},
    "sygv": lambda k, _: {"rwork": 3 * k - 2},
    "gesvd": lambda k, _: {"rwork": 5 * k},
    "gesdd": lambda k, most: {"rwork": k * max(5 * k + 7, 2 * most + 2 * k + 1), "iwork": 8 * k},
    "geev": lambda k, _: {"rwork": 2 * k},
    "ggev": lambda k, _: {"rwork": 8 * k},
    "geevx": lambda k, _: {"rwork": 2 * k, "iwork": 2 * k - 2},
}
GUARD_BYTE, GUARD_LENGTH, PADDING = 0xA5, 64, 3
TRACE = re.compile(r"liftblas\[\d+\]: \w+ (?:\w+=-?\d+ )*(gpu|cpu) (\w+) [\d.]+ ms.*")


class Guarded:
    """A copy of an array, by columns, with guard bytes before, after and between the columns."""

    def __init__(self, dtype, shape, values=None):
        rows, cols = (*shape, 1)[:2]
        self.ld = rows + PADDING
        self.memory = np.empty(self.ld * cols + 2 * GUARD_LENGTH, dtype)
        self.columns = self.memory[GUARD_LENGTH:-GUARD_LENGTH].reshape(cols, self.ld)
        self.array = self.columns[:, :rows].T if len(shape) == 2 else self.columns[0, :rows]
        self.guards = [
            self.memory[:GUARD_LENGTH],
            self.columns[:, rows:],
            self.memory[-GUARD_LENGTH:],
        ]
        for guard in self.guards:
            guard.view(np.uint8)[...] = GUARD_BYTE
        if values is not None:
            self.array[...] = values

    def intact(self):
        return all((guard.view(np.uint8) == GUARD_BYTE).all() for guard in self.guards)


class Lapack:
    """One precision of LAPACK: the system's OpenBLAS, or for 64-bit integers that of NumPy's wheel.

    Names are looked up in the global scope, where a preload comes first. An isolated library's
    nested calls do not pass through the preload.
    """

    def __init__(self, letter, bits=32, isolated=False):
        wheel = (Path(np.__file__).parents[1] / "numpy.libs").glob("*openblas64*")
        path = next(wheel) if bits == 64 else "libopenblas.so.0"
        self.library = ctypes.CDLL(path, os.RTLD_GLOBAL | (os.RTLD_DEEPBIND if isolated else 0))
        self.scope = ctypes.CDLL(None)
        self.spelling = "scipy_{}_64_" if bits == 64 else "{}_"
        self.letter, self.is_complex = letter, letter in "cz"
        self.scalar = np.dtype(DTYPES[letter])
        self.real, self.eps = np.finfo(self.scalar).dtype, float(np.finfo(self.scalar).eps)
        self.integer = np.dtype(f"int{bits}")
        self.log = Path(os.environ["LIFTBLAS_LOG_FILE"]).open("a+")  # noqa: SIM115
        self.warnings = []
        self.hermitian = True  # or else the complex form of sytrf and its kin is symmetric
        self.latest = ""  # the last call in words, for reports

    def full_name(self, name):
        prefix = {"sy": "he", "or": "un"}.get(name[:2])
        is_complex_form = self.is_complex and self.hermitian
        return self.letter + (prefix if is_complex_form and prefix else name[:2]) + name[2:]

    def symmetries(self):
        """Makes the routines of a complex type Hermitian, and then symmetric."""
        try:
            for hermitian in [True, False][: 1 + self.is_complex]:
                self.hermitian = hermitian
                yield hermitian
        finally:
            self.hermitian = True

    def parameters(self, name):
        """Pairs of a name, with `ld` as `lda` and so on, and whether it may be written."""
        pairs = []
        for word, _, form in (entry.partition(":") for entry in SIGNATURES[name].split()):
            if form != "cr"[self.is_complex]:
                pairs.append(
                    (word.lower() + (pairs[-1][0] if word == "ld" else ""), word.isupper())
                )
        return [*pairs, ("info", True)]

    def blank(self, dtype, *shape):
        """An output that shows if it is left unwritten, or written at half its width."""
        return np.broadcast_to(np.array(-77 if dtype == self.integer else np.nan, dtype), shape)

    def route(self):
        """Where the last call ran: "gpu", or the reason for the CPU. Nested calls end before it."""
        route = None
        for line in self.log.read().splitlines():
            if match := TRACE.fullmatch(line):
                route = "gpu" if match[1] == "gpu" else match[2]
            else:
                self.warnings.append(line)
        return route

    def invoke(self, name, arguments, direct=False):
        """Makes one call with all its arguments. A direct one bypasses the preload.

        The result has each array as the call left it, `info` and `route`.
        """
        given = {"info": self.blank(self.integer, 1)} | arguments
        buffers, pointers, lengths = {}, [], []
        for key, _ in self.parameters(name):
            value = given[key] if key in given else buffers[key.removeprefix("ld")].ld
            if isinstance(value, str):
                pointers.append(value.encode())
                lengths.append(ctypes.c_size_t(1))
            elif isinstance(value, np.ndarray):
                # Filling a workspace would take longer than the GPU does.
                unfilled = key in WORKSPACES and value.size > 1 << 16
                buffers[key] = Guarded(value.dtype, value.shape, None if unfilled else value)
                if unfilled:
                    buffers[key].array[0] = value[0]
                pointers.append(buffers[key].array.ctypes)
            else:
                dtype = self.real if isinstance(value, float) else self.integer
                pointers.append(np.array([value], dtype).ctypes)

        symbol = self.spelling.format(self.full_name(name))
        (self.library if direct else self.scope)[symbol](*pointers, *lengths)
        result = SimpleNamespace(**{key: buffer.array for key, buffer in buffers.items()})
        result.info, result.route = int(result.info[0]), self.route()
        words = [f"{k}={v}" for k, v in arguments.items() if isinstance(v, str | int)]
        self.latest = f"{symbol} {' '.join(words)} on {result.route}"

        for key, written in self.parameters(name):
            if key in buffers:
                assert buffers[key].intact(), f"wrote outside {key}"
                assert written or same(buffers[key].array, given[key]), f"changed {key}"
        return result

    def workspaces(self, name, sizes):
        """The arguments for workspaces of these sizes. `invoke` ignores those it has no use for."""
        dtypes = {"work": self.scalar, "rwork": self.real, "iwork": self.integer}
        arrays = {key: self.blank(dtypes[key], max(size, 1)) for key, size in sizes.items()}
        wanted = dict(self.parameters(name))
        return arrays | {"l" + key: size for key, size in sizes.items() if "l" + key in wanted}

    def query(self, name, arguments):
        """The size of each workspace that the routine asks for."""
        keys = [key for key, _ in self.parameters(name) if key in WORKSPACES]
        shape = sorted(arguments["a"].shape)
        fixed = FIXED_WORK[name](*shape) if name in FIXED_WORK else {}
        if fixed.keys() >= set(keys):
            return {key: fixed[key] for key in keys}
        # A query reads no matrix, so one column is enough to give its leading dimension.
        small = {k: v[:, :1] if np.ndim(v) == 2 else v for k, v in arguments.items()}
        answer = self.invoke(name, small | self.workspaces(name, dict.fromkeys(keys, -1)))
        assert (answer.info, answer.route) == (0, "query"), f"the query gave info = {answer.info}"
        # A float rounds a size above 2^24, and may round it down.
        asked = {key: float(getattr(answer, key)[0].real) for key in keys if key not in fixed}
        return {key: int(size * (1 + 2**-23 * (size > 2**24))) for key, size in asked.items()} | {
            key: size for key, size in fixed.items() if key in keys
        }

    def on_cpu(self, name, **arguments):
        return self.invoke(
            name, arguments | self.workspaces(name, self.query(name, arguments)), True
        )

    def __call__(self, name, **arguments):
        """A query, if the routine has one, and the call with just the workspace asked for."""
        sizes = self.workspaces(name, self.query(name, arguments))
        result = self.invoke(name, arguments | sizes)
        for key in WORKSPACES:
            if result.route == "gpu" and "l" + key in sizes:
                told = getattr(result, key)[0]
                assert abs(told / sizes["l" + key] - 1) <= self.eps * 2, f"{key}(1) = {told}"
        return result


def same(a, b):
    """Equal, with NaN in the same places."""
    return np.array_equal(a, b) or np.array_equal(a, b, equal_nan=True)
