"""scikit-build-core, with NVIDIA's headers and nvcc required only where there is no toolkit."""

import os
import sys
from pathlib import Path

from scikit_build_core import build
from scikit_build_core.build import build_sdist, get_requires_for_build_sdist

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
]

Settings = dict[str, str | list[str]] | None


def find_toolkit() -> Path | None:
    """Looks where CMakeLists.txt does, and then among the packages of the build's environment."""
    roots = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]
    roots += [f"{folder}/nvidia/cu13" for folder in sys.path if folder]
    for root in map(Path, filter(None, roots)):
        if (root / "include/cusolverDn.h").exists() and (root / "bin/nvcc").exists():
            return root
    return None


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    lines = [] if find_toolkit() else Path("scripts/requirements/cuda.txt").read_text().splitlines()
    cuda = [line for line in lines if not line.startswith("#")]
    return [*build.get_requires_for_build_wheel(config_settings), *cuda]


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    if root := find_toolkit():
        os.environ["CUDA_HOME"] = str(root)
    return str(build.build_wheel(wheel_directory, config_settings, metadata_directory))
