"""What the Python programs share. Each takes one argument: tiny, small or large."""

import json
import sys
from typing import Any, TypeVar

import numpy as np

Size = TypeVar("Size")
rng = np.random.default_rng(1)


def pick(tiny: Size, small: Size, large: Size) -> Size:
    return {"tiny": tiny, "small": small, "large": large}[sys.argv[1]]


def relative_error(found: Any, expected: Any) -> float:
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))


def check(**errors: tuple[Any, float]) -> None:
    """Prints each error with its limit, for bench/programs.py to judge."""
    print(json.dumps({"checks": {name: list(map(float, pair)) for name, pair in errors.items()}}))
