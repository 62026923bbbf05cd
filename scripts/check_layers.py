"""Check the includes of src/.

They point down the layers and form no circle, and only cuda/ sees NVIDIA's headers.
Only routines/ and cuda/ name a LAPACK routine of the table.
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

LAYERS = (
    "cli",
    "abi",
    "dispatch",
    "observe",
    "routines",
    "pipeline",
    "schemes",
    "runtime",
    "model",
    "cuda",
    "config",
    "base",
)
INCLUDE = re.compile(r'\s*#\s*include\s*[<"](.+?)[>"]')
NVIDIA = re.compile(
    r"(cuda|cublas|cusolver|cusparse|cuComplex|nv|library_types|driver_types)\w*\.h"
)


def fault(layer: str, header: str) -> str | None:
    folder = header.partition("/")[0]
    if folder in (".", ".."):
        return "name the header from src/"
    if folder in LAYERS[: LAYERS.index(layer)]:
        return f"{folder} is above {layer}"
    if NVIDIA.fullmatch(header) and layer != "cuda":
        return "only cuda/ may include NVIDIA's headers"
    return None


def module(path: Path) -> str:
    """x.c and x.h are one module."""
    return str(path.with_suffix(""))


def circles(uses: dict[str, set[str]]) -> Iterator[list[str]]:
    """Cuts one include of each circle that it finds, so that the others show too."""
    while True:
        try:
            TopologicalSorter(uses).prepare()
            return
        except CycleError as error:
            circle = error.args[1][::-1]
            uses[circle[0]].remove(circle[1])
            yield circle


def faults(source: Path) -> Iterator[str]:
    uses: dict[str, set[str]] = {}
    names = re.findall(r"(?m)^\w+", (source / "abi/lapack.txt").read_text())
    routine = re.compile(rf"(?i)(?<![a-z])[sdcz]?({'|'.join(names)})(?![a-z])")
    for path in sorted(path for path in source.rglob("*") if path.suffix in (".c", ".h", ".cu")):
        layer, own = path.relative_to(source).parts[0], module(path.relative_to(source))
        if layer not in LAYERS:
            yield f"{path}: not in a layer ({', '.join(LAYERS)})"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if layer not in ("routines", "cuda") and (name := routine.search(line)):
                yield f"{path}:{number}: {name[0]}: only routines/ and cuda/ may name it"
            if not (match := INCLUDE.match(line)):
                continue
            if text := fault(layer, match[1]):
                yield f"{path}:{number}: {match[1]}: {text}"
            if (source / match[1]).is_file() and (other := module(Path(match[1]))) != own:
                uses.setdefault(own, set()).add(other)
    for circle in circles(uses):
        yield f"{source}: include circle: {' -> '.join(circle)}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
