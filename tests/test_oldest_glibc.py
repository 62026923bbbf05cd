"""The build works in a child whose glibc is older than this machine's, as in a container."""

import shutil

import pytest
from test_binding import BINDINGS, SIZES, A, B, library, load

import oldest


@pytest.mark.parametrize("name", BINDINGS)
def test_each_caller_reaches_its_own_library(run, name):
    steps, providers = BINDINGS[name]
    command = [oldest.loader(), *load(steps)]
    forwarded = run(command, observe=False, LD_LIBRARY_PATH=oldest.SEARCH_PATH)
    assert forwarded.stdout.split() == providers.split()
    offloaded = run(command, route="gpu", gpu="standin", LD_LIBRARY_PATH=oldest.SEARCH_PATH)
    assert [c.sizes for c in offloaded.calls("dgemm", "gpu")] == [SIZES] * len(providers.split())


def test_a_module_between_the_loaders_segments(run):
    """This loader leaves 2 MiB free there. So many modules fill what lies above, and reach that."""
    command, count = [oldest.loader(), *load(f"local {A}; local {B}")], 200
    for number in range(count):
        module = shutil.copy(library(B), run.cwd / f"{number}.so")
        command += ["local", module, "call", module, "dgemm_", 32]
    result = run(command, observe=False, LD_LIBRARY_PATH=oldest.SEARCH_PATH)
    assert result.stdout.split() == ["b32"] * count
