"""scikit-build-core, with NVIDIA's headers and nvcc required only where there is no toolkit."""

import os
from pathlib import Path

from scikit_build_core import build
from scikit_build_core.build import build_sdist, build_wheel, get_requires_for_build_sdist

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
]


def have_toolkit() -> bool:
    """Looks where CMakeLists.txt does."""
    roots = os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"
    files = "include/cusolverDn.h", "bin/nvcc"
    return any(root and all(Path(root, file).exists() for file in files) for root in roots)


def get_requires_for_build_wheel(
    config_settings: dict[str, str | list[str]] | None = None,
) -> list[str]:
    lines = [] if have_toolkit() else Path("scripts/requirements/cuda.txt").read_text().splitlines()
    cuda = [line for line in lines if not line.startswith("#")]
    return [*build.get_requires_for_build_wheel(config_settings), *cuda]
