"""Makes Level 2 calls through ctypes, and checks each against sums in extended precision. Whatever
a call must not read is NaN, and whatever it must not write is compared bit for bit.

level2_calls.py LIBRARY BITS FORTRAN_PATTERN CBLAS_PATTERN SET LETTERS

Prints a line for each fault, and then the number of calls and a digest of their results.
"""

import ctypes
import hashlib
import sys
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

TYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}
LAYOUTS = {"fortran": None, "row": 101, "column": 102}
CBLAS_FLAGS = {
    "uplo": {"U": 121, "L": 122},
    "trans": {"N": 111, "T": 112, "C": 113},
    "diag": {"N": 131, "U": 132},
}
INCREMENTS = (1, 3, -1, -2)
LONG = 70000  # elements of a vector that has over 256 KiB in every type


@dataclass(frozen=True)
class Case:
    letter: str
    layout: str
    name: str
    m: int
    n: int
    uplo: str = ""
    trans: str = ""
    diag: str = ""
    incx: int = 1
    incy: int = 1
    alpha: complex = 0.7 - 0.9j
    beta: complex = 0
    inside: bool = False  # x is a row of the matrix's own array, and y a column


def forms(letter, m, n):
    """Each routine with each choice of its flags, in each interface."""
    for layout in LAYOUTS:
        for trans in "NTC":
            yield Case(letter, layout, "gemv", m, n, trans=trans)
        for uplo in "UL":
            yield Case(letter, layout, "hemv" if letter in "cz" else "symv", n, n, uplo)
        for name, *flags in product(("trmv", "trsv"), "UL", "NTC", "NU"):
            yield Case(letter, layout, name, n, n, *flags)


def varied(cases, increments):
    for case, incx in product(cases, increments):
        if case.diag:
            yield replace(case, incx=incx)
        else:
            for incy, beta in product(increments, (0, 1.3 - 1.1j)):
                yield replace(case, incx=incx, incy=incy, beta=beta)


def long_products(letter):
    for layout, trans, sizes in product(("fortran", "row"), "NC", ((LONG, 2), (2, LONG))):
        for increment, beta in ((1, 0), (1, 0.5 + 1j), (-2, 0.5 + 1j)):
            yield Case(letter, layout, "gemv", *sizes, "", trans, "", 1, increment, beta=beta)
        yield Case(letter, layout, "gemv", *sizes, trans=trans, incx=-2)


def degenerate(letter):
    for case in varied([*forms(letter, 0, 3), *forms(letter, 3, 0)], [-2]):
        if case.m * case.n == 0:
            yield case
        elif not case.diag:
            yield replace(case, alpha=0)
    yield from varied(
        [Case(letter, layout, "gemv", 3, 2, trans="C", alpha=0) for layout in LAYOUTS], [1]
    )


SETS = {
    "flags": lambda letter: varied(forms(letter, 7, 5), INCREMENTS),
    "brief": lambda letter: varied(forms(letter, 4, 6), [-2]),
    "single": lambda letter: varied(forms(letter, 1, 1), [1, -2]),
    "blocks": lambda letter: (c for c in forms(letter, 150, 131) if c.layout == "row"),
    "inside": lambda letter: (
        replace(c, inside=True) for c in varied(forms(letter, 6, 9), [1, -1])
    ),
    "long": long_products,
    "degenerate": degenerate,
}


class Problem:
    """A case's operands, as views of one array that is NaN elsewhere."""

    def __init__(self, case):
        self.case, self.dtype = case, np.dtype(TYPES[case.letter])
        self.random = np.random.default_rng(case.m + case.n)
        m, n = case.m, case.n
        lengths = (m, n) if case.trans in ("T", "C") else (n, m)
        stored = (n, m) if case.layout == "row" else (m, n)
        if case.inside:
            stored = (max(stored), max(stored))
        self.ld = stored[0] + 2
        end = self.ld * (stored[1] + 1)
        starts, self.increments = [end, end + 4 * lengths[0] + 1], [case.incx, case.incy]
        if case.inside:
            starts, self.increments = [stored[0], end - self.ld], [case.incx * self.ld, case.incy]

        self.memory = np.full(end + 4 * (m + n + 1), self.typed(complex(np.nan, np.nan)))
        self.starts = [0, *starts]
        rows, columns = np.ogrid[:m, :n]
        a = rows * self.ld + columns if case.layout == "row" else rows + columns * self.ld
        self.x, self.y = (
            start + abs(step) * np.arange(length)[:: np.sign(step)]
            for start, step, length in zip(starts, self.increments, lengths, strict=True)
        )
        self.matrix = self.fill_matrix(a)
        if case.alpha != 0:
            self.memory[self.x] = self.noise(len(self.x))
        if case.beta != 0:
            self.memory[self.y] = self.noise(len(self.y))

    def typed(self, value):
        return np.array(value if self.dtype.kind == "c" else np.real(value), self.dtype)

    def noise(self, *shape):
        return self.typed(
            self.random.uniform(-1, 1, shape) + 1j * self.random.uniform(-1, 1, shape)
        )

    def fill_matrix(self, at):
        """Sets the elements that are read, and returns the operator that they stand for."""
        case, a = self.case, self.noise(*at.shape)
        read, diagonal = np.ones(at.shape, bool), np.diag_indices(min(at.shape))
        if case.uplo:
            read = np.triu(read) if case.uplo == "U" else np.tril(read)
            a = np.where(read, a, 0)
        if case.diag:
            a /= max(case.n, 1)
            a[diagonal] += 1
        if case.diag == "U":
            a[diagonal], read[diagonal] = 1, False
        if case.alpha != 0:
            self.memory[at[read]] = a[read]
        if case.name == "hemv":
            self.memory.imag[at[diagonal]] = np.nan
        if case.name in ("symv", "hemv"):
            a = a + a.conj().T
            a[diagonal] /= 2
        return {"T": a.T, "C": a.conj().T}.get(case.trans, a).astype(np.clongdouble)

    def errors(self, before):
        """Each element's error, and the sum of the magnitudes of its terms."""
        case, x = self.case, before[self.x]
        if case.name == "trsv":
            got, terms = x, self.matrix * self.memory[self.x]
        elif case.name == "trmv":
            got, terms = self.memory[self.x], self.matrix * x
        else:
            got, terms = self.memory[self.y], self.matrix * x * self.typed(case.alpha)
            if case.alpha == 0:
                terms = terms[:, :0]
            if case.beta != 0:
                old = before[self.y].astype(np.clongdouble) * self.typed(case.beta)
                terms = np.column_stack([terms, old])
        return abs(got - terms.sum(axis=1)), abs(terms).sum(axis=1)

    def fault(self, before):
        written = self.x if self.case.diag else self.y
        expected = before.copy()
        if self.matrix.size:
            expected[written] = self.memory[written]
            errors, sizes = self.errors(before)
            # Rounding errors in a sum of n random terms grow as sqrt(n) at most.
            if not np.all(errors <= (4 + len(self.x) ** 0.5) * np.finfo(self.dtype).eps * sizes):
                return "a wrong result"
        return "a stray write" if expected.tobytes() != self.memory.tobytes() else None


class Blas:
    def __init__(self, library, bits=32, fortran="{}_", cblas="cblas_{}"):
        ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
        self.names, self.integer = ctypes.CDLL(None), getattr(ctypes, f"c_int{bits}")
        self.fortran, self.cblas = fortran, cblas
        self.digest = hashlib.sha256()

    def call(self, problem):
        case, is_cblas = problem.case, problem.case.layout != "fortran"

        def integer(value):
            return self.integer(value) if is_cblas else ctypes.byref(self.integer(value))

        def scalar(value):
            value = problem.typed(value)
            if is_cblas and case.letter in "sd":
                return np.ctypeslib.as_ctypes_type(value.dtype)(value.item())
            return ctypes.create_string_buffer(value.tobytes())

        a, x, y = (ctypes.c_void_p(problem.memory[at:].ctypes.data) for at in problem.starts)
        incx, incy = map(integer, problem.increments)
        arguments = [LAYOUTS[case.layout]] * is_cblas
        for flag, values in CBLAS_FLAGS.items():
            if letter := getattr(case, flag):
                arguments.append(values[letter] if is_cblas else letter.encode())
        arguments += map(integer, [case.n] if case.uplo else [case.m, case.n])
        operands = [a, integer(problem.ld), x, incx]
        if not case.diag:
            operands = [scalar(case.alpha), *operands, scalar(case.beta), y, incy]
        name = (self.cblas if is_cblas else self.fortran).format(case.letter + case.name)
        getattr(self.names, name)(*arguments, *operands)

    def check(self, case):
        """Returns what is wrong, or None."""
        problem = Problem(case)
        before = problem.memory.copy()
        self.call(problem)
        self.digest.update(problem.memory.tobytes())
        fault = problem.fault(before)
        return fault and f"{fault}: {case}"


def main():
    *interface, name, letters = sys.argv[1:]
    blas = Blas(*interface)
    faults = [blas.check(case) for letter in letters for case in SETS[name](letter)]
    print(*filter(None, faults), f"{len(faults)} {blas.digest.hexdigest()}", sep="\n")


if __name__ == "__main__":
    main()
