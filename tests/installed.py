"""Installing liftblas for a test, and using it as the manual says."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import machine

PRODUCT = """
A = randi(9, 60); B = randi(9, 60);
assert(A * B, squeeze(sum(A .* reshape(B, 1, 60, 60), 2)));
disp(fileread("/proc/self/maps"));
"""


def make(*arguments, source=machine.ROOT, check=True):
    """Runs make by itself, also when a make is running the tests."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(("MAKE", "PREFIX", "DESTDIR"))}
    command = ["make", "-C", source, *arguments]
    result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert not check or result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result


def make_from_build(*arguments, **options):
    """Leaves the build as it is, since other tests are using it."""
    if machine.sanitizer_runtimes():
        pytest.skip("a sanitizer build is not installable")
    if not (machine.BUILD / "cmake_install.cmake").exists():
        machine.missing("CMake's build folder")
    return make("--assume-old=all", f"BUILD={machine.BUILD}", *arguments, **options)


def install(prefix):
    make_from_build("install", f"PREFIX={prefix}")
    return prefix


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def unpack(packages, kind, folder):
    """Returns the prefix of the unpacked "deb" or "tar.gz"."""
    (package,) = packages.glob(f"liftblas*.{kind}")
    if kind == "deb":
        subprocess.run(["dpkg-deb", "--extract", package, folder], check=True)
    else:
        shutil.unpack_archive(package, folder)
    (prefix,) = folder.iterdir()
    return prefix


def recipe(heading, prefix="/usr/local", block=0):
    """A code block of docs/recipes.md."""
    section = (machine.ROOT / "docs/recipes.md").read_text().split(f"# {heading}\n")[1]
    code = re.findall(r"^```\w+\n(.*?)^```", section, re.MULTILINE | re.DOTALL)[block]
    return code.replace("/usr/local", str(prefix))


def search_path(*folders):
    return os.pathsep.join([*map(str, folders), os.environ["PATH"]])


def check_installation(run, prefix, launcher=None):
    """Octave's product is offloaded by this prefix's library, with nothing from the build tree."""
    driver = shutil.copytree(
        machine.STANDIN, run.home / "driver", ignore=shutil.ignore_patterns("CMakeFiles")
    )
    command = [launcher or prefix / "bin/liftblas", "--route=gpu", *machine.octave()]
    result = run([*command, "--eval", PRODUCT], via="plain", gpu="standin", LD_LIBRARY_PATH=driver)
    result.assert_offloaded("dgemm")
    assert set(re.findall(r"/.*/libliftblas.*", result.stdout)) == {f"{prefix}/lib/libliftblas.so"}
    assert str(machine.BUILD) not in result.stdout


def check_no_file_names(prefix, *folders):
    for file in files_in(prefix):
        if "liftblas" in file:
            content = Path(prefix, file).read_bytes()
            assert [f for f in folders if os.fsencode(f"{f}/") in content] == [], file
