"""Check that includes point down the layers of src/, and that only cuda/ sees NVIDIA's headers."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = (
    "cli",
    "abi",
    "dispatch",
    "observe",
    "routines",
    "runtime",
    "pipeline",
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


def faults(source: Path) -> Iterator[str]:
    for path in sorted(path for path in source.rglob("*") if path.suffix in (".c", ".h", ".cu")):
        layer = path.relative_to(source).parts[0]
        if layer not in LAYERS:
            yield f"{path}: not in a layer ({', '.join(LAYERS)})"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if (match := INCLUDE.match(line)) and (text := fault(layer, match[1])):
                yield f"{path}:{number}: {match[1]}: {text}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
