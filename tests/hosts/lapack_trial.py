"""What the checks of all families share: one kind of input, and how errors are measured."""

import numpy as np

import lapack_matrices as matrices

# In units of sqrt(n) epsilon. netlib's own testers allow 20 to 50 times n epsilon.
TOLERANCE = 30
PROBES = 3


def wide(x):
    return np.asarray(x, np.result_type(x, float))


def norm(x):
    """Frobenius, whatever the magnitude."""
    x = np.abs(x)
    largest = float(x.max(initial=0))
    return largest * float(np.sqrt(np.square(x / largest).sum(dtype=float))) if largest else 0.0


def adjoint(x):
    return x.conj().T


def op(trans, x):
    return {"N": x, "T": x.T, "C": adjoint(x)}[trans]


class Declined(Exception):
    """The CPU found a hard input singular or indefinite, so there is no result to check."""


class Trial:
    """A family's check runs on one of these. Errors are measured on random vectors, in O(n^2).

    `turn` chooses among a routine's options. `excused` are the reasons for which any call may stay
    on the CPU.
    """

    def __init__(self, lapack, kind, size, turn=0, excused=()):
        self.lapack, self.kind, self.size, self.turn = lapack, kind, size, turn
        self.dtype, self.blank = lapack.scalar, lapack.blank
        self.easy = kind in matrices.EASY
        self.excused = {*excused, *["range"] * (kind in ("tiny", "huge"))}
        if size <= 10:  # the signs of vectors are the CPU's there
            self.excused.add("small")
        self.bound = TOLERANCE * np.sqrt(size) * lapack.eps
        self.adjoint_flag = "C" if lapack.is_complex else "T"

    def pick(self, options, every=1):
        return options[self.turn // every % len(options)]

    def shape(self, every=1):
        """Tall, wide or square, and far from square in turn."""
        n = self.size
        short, thin = max(n * 3 // 4, 1), max(n // 5, 1)
        return self.pick([(n, short), (short, n), (n, n), (n, thin), (thin, n)], every)

    def call(self, name, if_hard=(), always=(), **arguments):
        """The call must succeed on the GPU, unless its reason is among those given."""
        result = self.lapack(name, **arguments)
        allowed = {"gpu", *self.excused, *always, *(() if self.easy else if_hard)}
        assert result.route in allowed, "was not offloaded"
        if result.info > 0 and result.route == "info" and not self.easy:
            raise Declined
        assert result.info == 0, f"info = {result.info}"
        return result

    def probe(self, rows):
        """For any matrix E, norm(E @ probe) is about norm(E)."""
        x = wide(matrices.normal(self.dtype, rows, PROBES))
        return x * np.sqrt(rows) / norm(x)

    def small(self, what, error, scale):
        ratio = norm(error) / scale / self.bound if np.any(error) else 0
        assert ratio <= 1, f"{what} is {ratio:.3g} times its bound"

    def solves(self, a, x, b):
        self.small("A X - B", wide(a) @ x - b, norm(a) * norm(x) + norm(b))

    def inverts(self, a, x):
        p = self.probe(len(a))
        self.small("X A - I", x @ (a @ p) - p, norm(a) * norm(x))

    def orthonormal(self, what, q, slack=1):
        p = self.probe(q.shape[1])
        self.small(f"{what}' {what} - I", adjoint(q) @ (q @ p) - p, slack * norm(p))

    def agree(self, what, values, expected):
        """Each value, relative to the largest."""
        if expected is not None:
            assert len(values) == len(expected), f"{len(values)} {what} for {len(expected)}"
            self.small(what, abs(values - expected).max(), float(abs(expected).max()))

    def triangle(self, a, uplo, diag="N"):
        """The triangular matrix in `a`, whose other elements must still be NaN."""
        unused = matrices.outside(uplo, len(a), diag)
        assert np.isnan(a[unused]).all(), "wrote to the other triangle"
        t = np.where(unused, 0, a)
        if diag == "U":
            np.fill_diagonal(t, 1)
        return t

    def right_sides(self, rows):
        """One, a few or many columns, of the matrix's magnitude."""
        count = self.pick([1, 5, min(self.size + 1, 130)])
        return matrices.normal(self.dtype, rows, count) * matrices.magnitude(self.kind, self.dtype)
