"""A case is text: `dgemm:n=4096,beta=1` for the driver, or `octave.solve:n=4096` for a host."""

import math
import random
import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Routine:
    """What it takes to draw a random case, and to guess how long one would run."""

    types: str
    keys: str
    work: str  # sizes whose product counts the work; s and l are min and max(m, n), o the side's
    share: float = 1  # of that product
    serial_ns: float = 0  # for each unit of that product, whatever the number of threads


LEVEL3 = {
    "gemm": Routine("sdcz", "m n k transa transb beta", "mnk"),
    "gemmt": Routine("sdcz", "n k uplo transa transb beta", "nnk", 1 / 2, 0.01),
    "symm": Routine("sdcz", "m n side uplo beta", "mno"),
    "hemm": Routine("cz", "m n side uplo beta", "mno"),
    "syrk": Routine("sdcz", "n k uplo transa beta", "nnk", 1 / 2),
    "herk": Routine("cz", "n k uplo transa beta", "nnk", 1 / 2),
    "syr2k": Routine("sdcz", "n k uplo transa beta", "nnk"),
    "her2k": Routine("cz", "n k uplo transa beta", "nnk"),
    "trmm": Routine("sdcz", "m n side uplo transa diag", "mno", 1 / 2),
    "trsm": Routine("sdcz", "m n side uplo transa diag", "mno", 1 / 2),
}
LEVEL2 = {
    "gemv": Routine("sdcz", "m n transa", "mn"),
    "symv": Routine("sd", "n uplo", "nn"),
    "hemv": Routine("cz", "n uplo", "nn"),
    "trmv": Routine("sdcz", "n uplo transa diag", "nn", 1 / 2),
    "trsv": Routine("sdcz", "n uplo transa diag", "nn", 1 / 2),
}
LAPACK = {
    "getrf": Routine("sdcz", "m n", "mns", 1 / 3, 0.003),
    "getrs": Routine("sdcz", "n nrhs transa", "nnr"),
    "gesv": Routine("sdcz", "n nrhs", "nnt", 1, 0.002),
    "getri": Routine("sdcz", "n", "nnn", 2 / 3, 0.006),
    "potrf": Routine("sdcz", "n uplo", "nnn", 1 / 6, 0.001),
    "potrs": Routine("sdcz", "n nrhs uplo", "nnr", 1, 0.001),
    "posv": Routine("sdcz", "n nrhs uplo", "nnt", 1, 0.001),
    "potri": Routine("sdcz", "n uplo", "nnn", 1 / 3, 0.003),
    "trtrs": Routine("sdcz", "n nrhs uplo transa diag", "nnr", 1 / 2),
    "trtri": Routine("sdcz", "n uplo diag", "nnn", 1 / 6, 0.001),
    "gecon": Routine("sdcz", "n", "nn", 0, 5),
    "pocon": Routine("sdcz", "n uplo", "nn", 0, 5),
    "geqrf": Routine("sdcz", "m n", "mns", 1, 0.015),
    "orgqr": Routine("sd", "m n", "mnn", 1, 0.015),
    "ormqr": Routine("sd", "m n k side transa", "mnk", 2, 0.02),
    "gels": Routine("sdcz", "m n nrhs", "mnt", 2, 0.02),
    "gelsd": Routine("sdcz", "m n nrhs", "mnt", 2, 0.15),
    "syev": Routine("sd", "n uplo jobz", "nnn", 1, 1.2),
    "syevd": Routine("sd", "n uplo jobz", "nnn", 2, 0.1),
    "syevr": Routine("sd", "n uplo jobz", "nnn", 2, 0.15),
    "sygv": Routine("sd", "n uplo", "nnn", 2, 1.2),
    "sygvd": Routine("sd", "n uplo", "nnn", 3, 0.1),
    "gesvd": Routine("sdcz", "m n jobz", "mns", 2, 3),
    "gesdd": Routine("sdcz", "m n jobz", "mns", 4, 0.25),
    "geev": Routine("sdcz", "n jobz", "nnn", 4, 1),
    "geevx": Routine("sdcz", "n jobz", "nnn", 4, 1),
    "ggev": Routine("sdcz", "n", "nnn", 4, 6),
    "trcon": Routine("sdcz", "n uplo", "nn", 0, 5),
    "sycon": Routine("sdcz", "n uplo", "nn", 0, 5),
    "hecon": Routine("cz", "n uplo", "nn", 0, 5),
    "sytri": Routine("sdcz", "n uplo", "nnn", 1 / 3, 0.03),
    "hetri": Routine("cz", "n uplo", "nnn", 1 / 3, 0.03),
    "sytrs": Routine("sdcz", "n nrhs uplo", "nnr", 1, 0.1),
    "hetrs": Routine("cz", "n nrhs uplo", "nnr", 1, 0.1),
    "geqp3": Routine("sdcz", "m n", "mns", 1, 0.04),
    "gelsy": Routine("sdcz", "m n nrhs", "mnt", 2, 0.04),
    "gemqrt": Routine("sdcz", "m n k", "mnk", 2, 0.02),
    "syevx": Routine("sd", "n uplo jobz", "nnn", 1, 1.2),
    "sygvx": Routine("sd", "n uplo jobz", "nnn", 2, 1.2),
    "gehrd": Routine("sdcz", "n", "nnn", 2, 0.05),
    "orghr": Routine("sd", "n", "nnn", 1, 0.015),
    "trsyl": Routine("sdcz", "m n", "mnl", 1, 0.8),
}
LAPACK |= {
    {"or": "un", "sy": "he"}[name[:2]] + name[2:]: Routine(
        "cz", r.keys, r.work, r.share, r.serial_ns
    )
    for name, r in LAPACK.items()
    if r.types == "sd"
}
CHOICES = {
    "side": "LR",
    "uplo": "LU",
    "transa": "NT",
    "transb": "NT",
    "diag": "NU",
    "jobz": "NV",
    "beta": "01",
}
TABLE = Path(__file__).parents[1] / "src/abi/lapack.txt"


def tabled() -> dict[str, Routine]:
    """Every LAPACK routine of the library, with a rough guess at its work."""
    routines: dict[str, Routine] = {}
    for line in re.findall(r"^\w.*", TABLE.read_text(), re.MULTILINE):
        name, types = line.split()[:2]
        flags = [flag for flag in re.findall(r"(\w+)=", line) if flag in CHOICES]
        keys = " ".join(re.findall(r"(\w+)#", line) + flags)
        types = routines[name].types + types if name in routines else types
        routines[name] = Routine(types, keys, "mnt", 1, 0.003)
    return routines


LAPACK = tabled() | LAPACK
ROUTINES = LEVEL3 | LAPACK
SIZE = re.compile(r"\b(m|n|k|nrhs)=(\d+)")
ELEMENT_BYTES = {"s": 4, "d": 8, "c": 8, "z": 16}


class Case:
    def __init__(self, text: str) -> None:
        head, _, options = text.partition(":")
        program, _, self.name = head.rpartition(".")
        self.text = text
        self.program = program or "driver"
        self.options = dict(re.findall(r"(\w+)=([^,]*)", options))
        self.sizes = {key: int(size) for key, size in SIZE.findall(options)}

    @property
    def is_level3(self) -> bool:
        return self.program == "driver" and self.name[1:] not in LAPACK | LEVEL2

    def scaled(self, divisor: float) -> "Case":
        def shrink(size: re.Match[str]) -> str:
            return f"{size[1]}={max(min(int(size[2]), 8), int(int(size[2]) / divisor))}"

        return Case(SIZE.sub(shrink, self.text))

    def seconds(self, threads: int, tile: int = 0, link_rate: float = 0) -> float:
        """A rough time for one call of the driver's, used only to leave out slow ones: on the CPU
        or, given a tile, for a library that sends two tiles over the link for each product."""
        routine = (ROUTINES | LEVEL2).get(self.name[1:].replace("gemmtr", "gemmt"), LEVEL3["gemm"])
        n = self.sizes.get("n", 0)
        m, k, nrhs = self.sizes.get("m", n), self.sizes.get("k", n), self.sizes.get("nrhs", 1)
        order = n if self.options.get("side") == "R" else m
        known = {"m": m, "n": n, "k": k, "r": nrhs, "s": min(m, n), "t": n + nrhs, "o": order}
        known["l"] = max(m, n)
        sizes = sorted(known[letter] for letter in routine.work)
        product, element = math.prod(sizes), ELEMENT_BYTES.get(self.name[:1], 8)
        if tile:
            return 2 * routine.share * product * element / tile / link_rate

        serial_ns = routine.serial_ns
        if self.options.get("jobz") == "N":
            serial_ns = min(serial_ns, 0.5 if "geev" in self.name else 0.1)
        weight = element / 8 * (2 if self.name[:1] in "cz" else 1)
        compute_ns = weight * product * (routine.share / (30 * threads) + serial_ns)
        return (compute_ns + sizes[-2] * sizes[-1] * element / 10) * 1e-9


def pattern(text: str) -> re.Pattern[str]:
    """A regex from the command line, where argparse reports only a ValueError."""
    try:
        return re.compile(text)
    except re.error as error:
        raise ValueError(text) from error


def random_cases(count: int, seed: int, threads: int, most_seconds: float) -> list[str]:
    """Half Level 3 and half LAPACK, with sizes log-uniform in 8..8192. Independent sizes make most
    cases skinny, so a third of them are square instead."""
    draw = random.Random(seed)
    cases: list[str] = []
    while len(cases) < count:
        name, routine = draw.choice(list((LAPACK if len(cases) % 2 else LEVEL3).items()))
        letter, square = draw.choice(routine.types), draw.random() < 1 / 3
        for _ in range(100):
            sizes = [round(2 ** draw.uniform(3, 13)) for _ in range(4)]
            if name.endswith("gqr") or name.startswith("gels"):
                sizes[:2] = sorted(sizes[:2], reverse=True)
            if name == "gemqrt":
                sizes[2] = min(sizes[0], sizes[2])
            values = dict(zip(("m", "n", "k", "nrhs"), map(str, sizes), strict=True))
            if square:
                values = dict.fromkeys(values, values["n"])
            values |= {key: draw.choice(letters) for key, letters in CHOICES.items()}
            text = f"{letter}{name}:" + ",".join(f"{k}={values[k]}" for k in routine.keys.split())
            if Case(text).seconds(threads) <= most_seconds:
                break
        cases.append(text)
    return cases
