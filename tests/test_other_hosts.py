"""The recipes of docs/recipes.md, run as they are written there, on an installed copy."""

import json
import shutil
import subprocess

import pytest

import installed
import machine
from harness import build
from installed import recipe


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return installed.install(tmp_path_factory.mktemp("prefix"))


@pytest.fixture
def user(run, prefix):
    """Like `run`, with no preload, and with the prefix and the home folder on PATH."""

    def call(command, **options):
        path = installed.search_path(prefix / "bin", run.home)
        return run(command, **{"via": "plain", "route": "gpu", "PATH": path, **options})

    return call


def save_program(run, name, text):
    (run.home / name).write_text(text)
    (run.home / name).chmod(0o755)


def ctypes_command(prefix, before="", after=""):
    code = before + recipe("Python's ctypes", prefix) + after
    search = f"import sys; sys.path.append({str(machine.HOST_SCRIPTS)!r})"
    return [*machine.python(), "-c", f"{search}\n{code}\nimport by_handle; by_handle.check(blas)"]


def opening(name):
    return f"import ctypes; ctypes.CDLL({str(machine.CLIENTS / f'lib{name}.so')!r})\n"


@pytest.mark.parametrize("launcher", [[], ["liftblas"]], ids=["alone", "preloaded"])
@pytest.mark.parametrize("before", ["", opening("uses_a32")], ids=["only", "second"])
def test_ctypes(user, prefix, launcher, before):
    command = [*launcher, *ctypes_command(prefix, before)]
    offloaded, forwarded = user(command), user(command, route="auto")
    offloaded.assert_offloaded("dgemm", "dpotrf")
    assert (forwarded.reasons(), forwarded.warnings) == ({"small": 2, "option": 1}, [])
    assert offloaded.stdout == forwarded.stdout == "right\n"  # a mock BLAS would print its name


def test_ctypes_beside_a_64_bit_blas_with_the_same_names(user, prefix):
    command = ctypes_command(prefix, before=opening("uses_c64"), after=opening("uses_d64"))
    alone = user(command)
    alone.assert_offloaded("dgemm")
    # Under a preload, the call could be a tail call from one of those modules.
    preloaded = user(["liftblas", *command])
    assert preloaded.reasons("dgemm") == {"width": 1}
    assert alone.stdout == preloaded.stdout == "right\n"


def test_the_complete_library_is_no_cpu_blas(user, prefix):
    result = user(["liftblas", *machine.multiply()], cpu_blas=prefix / "lib/libliftblas_full.so")
    (warning,) = result.warnings
    assert "liftblas itself" in warning


# Like FlexiBLAS, it defines and imports the name, and passes each call to a library that it opens.
WRAPPER = """
#include <dlfcn.h>
#include <stdlib.h>
#define ALL(T) T a, T b, T c, T d, T e, T f, T g, T h, T i, T j, T k, T l, T m
void dgemm_(ALL(void *))
{
    void *library = dlopen(getenv("BACK_END"), RTLD_NOW);
    ((void (*)(ALL(void *)))dlsym(library, "dgemm_"))(ALL());
    __asm__ volatile("");
}
void *imported(void) { return dgemm_; }
"""


def test_a_wrapper_with_the_complete_library_behind_it_does_not_loop(user, prefix, tmp_path):
    wrapper = tmp_path / "libwrapper.so"
    rest = ["-Wl,--no-as-needed", "-l:libopenblas.so.0"]  # the routines that tell its width
    rest.append(machine.ROOT / "tests/support/providers/complete.c")
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", wrapper, *rest]
    subprocess.run(command, input=WRAPPER, text=True, check=True)
    back_end = prefix / "lib/libliftblas_full.so"
    command = ["liftblas", *machine.multiply(8, 8, 8)]
    result = user(command, route="auto", LD_PRELOAD=wrapper, BACK_END=back_end)
    assert result.reasons() == {"small": 2}


@pytest.mark.parametrize("route", ["gpu", "cpu"])
def test_ruby(user, prefix, route):
    machine.system_file("liblapacke.so.3")
    code = recipe("Ruby", prefix) + (machine.HOST_SCRIPTS / "by_handle.rb").read_text()
    result = user([machine.host("ruby")], stdin=code, route=route)
    assert (result.stdout, result.warnings) == ("right\n", [])
    assert [(c.routine, c.where) for c in result.trace] == [("dgemm", route), ("dgesv", route)]


needs_julia = pytest.mark.skipif(
    not shutil.which("julia"), reason="no julia on PATH; it is too large for setup"
)


@needs_julia
@pytest.mark.parametrize(
    ("launcher", "route"), [([], "gpu"), ([], "cpu"), (["liftblas"], "cpu")], ids=str
)
def test_julia(run, user, prefix, launcher, route):
    startup = run.home / ".julia/config/startup.jl"
    startup.parent.mkdir(parents=True)
    startup.write_text(recipe("Julia", prefix))
    script = machine.HOST_SCRIPTS / "linear_algebra.jl"
    result = user([*launcher, "julia", "-O0", script], route=route)
    libraries, verdict = result.stdout.splitlines()
    assert (verdict, result.stderr, result.warnings) == ("right", "", [])
    assert route == "gpu" or libraries.count("libopenblas") == 1  # the stand-in loads another
    routines = {"dgemm", "zgemm", "dsyrk", "dgetrf", "dgetrs", "dpotrf", "dpotrs", "dgesdd"}
    assert {call.routine for call in result.calls(where=route)} >= routines


JULIA_PRODUCT = "ones(9, 9) * ones(9, 9)"


@needs_julia
@pytest.mark.parametrize(
    "words", [["liftblas"], [machine.LAUNCHER, "doctor"]], ids=["run", "doctor"]
)
def test_julia_needs_only_the_launcher(user, words):
    result = user([*words, "julia", "-O0", "-e", JULIA_PRODUCT], route_dgemm="cpu")
    assert result.total("cpu_calls", "dgemm") == 1


@needs_julia
def test_julia_with_the_script_of_the_checkout(user):
    if machine.BUILD != machine.ROOT / "build":
        pytest.skip("the checkout's script takes the library in build/")
    script = machine.ROOT / "packaging/liftblas.jl"
    result = user(["julia", "-O0", "-L", script, "-e", JULIA_PRODUCT], route="cpu")
    assert result.total("cpu_calls", "dgemm") == 1


@pytest.mark.parametrize("version", [[], ["+1.10"]], ids=["plain", "juliaup"])
def test_the_launcher_has_julia_load_the_installed_script(run, user, prefix, version):
    save_program(run, "julia", '#!/bin/sh\nprintf "%s\\n" "$@"\n')
    script = str(prefix / "share/liftblas/liftblas.jl")
    words = user(["liftblas", "julia", *version, "x.jl", "-p", "a b"]).stdout.splitlines()
    assert words == [*version, "--load", script, "x.jl", "-p", "a b"]


@pytest.mark.parametrize("option", ["-p", "-p2", "--procs=2", "--machine-file"])
def test_a_julia_with_workers_keeps_its_command_line(run, user, option):
    save_program(run, "julia", '#!/bin/sh\necho "$@"\n')
    assert user(["liftblas", "julia", "-t", 2, option, "x.jl"]).stdout == f"-t 2 {option} x.jl\n"


def test_doctor_gives_the_manuals_advice_on_a_julia_that_a_script_starts(run, user, prefix):
    library = build(run, "int nothing;", "-shared", name="libblastrampoline.so.5")
    program = build(run, "int main(void) { return 0; }", "-Wl,--no-as-needed", library)
    result = user(["liftblas", "doctor", program], check=False)
    assert f"put {recipe('Julia', prefix).strip()} in startup.jl" in result.stdout


def link(run, prefix, sources, flags):
    """Follows the recipe for sources in tests/clients, and returns what it makes."""
    clients = machine.ROOT / "tests/clients"
    (run.cwd / "program.c").write_text("".join(f'#include "{clients / s}"\n' for s in sources))
    line = f"{recipe('Linking').strip()} -D_GNU_SOURCE {flags}"
    run(["sh", "-c", line], via="plain", PKG_CONFIG_PATH=prefix / "lib/pkgconfig")
    return run.cwd / "program"


def test_a_linked_program(run, user, prefix):
    program = link(run, prefix, ["multiply.c", "product.c", "product_blas.c"], "-lm")
    user([program, 50, 40, 30, 1]).assert_offloaded("dgemm")
    assert user([program, 50, 40, 30, 1], route="auto").reasons() == {"small": 1}


@pytest.mark.parametrize("launcher", [[], ["liftblas"]], ids=["alone", "preloaded"])
def test_a_linked_module_beside_a_64_bit_blas(run, user, prefix, launcher):
    module = link(run, prefix, ["importer.c"], "-shared -fPIC")
    other = machine.CLIENTS / "libuses_c64.so"
    steps = ["local", other, "local", module, "call", module, "dgemm_", 32]
    command = [*launcher, machine.CLIENTS / "load", *steps, "call", other, "dgemm_", 64]
    assert user(command, route="cpu").stdout.split() == ["c64"]
    user(command).assert_offloaded("dgemm")


def test_wrapper(run, user):
    machine.host("octave")
    save_program(run, "octave-gpu", recipe("A wrapper: octave-gpu"))
    user(["octave-gpu", "--norc", "--eval", installed.PRODUCT]).assert_offloaded("dgemm")


def test_rstudio_as_a_parent_of_r(run, user):
    machine.host("Rscript")
    save_program(run, "rstudio", f"#!/bin/sh\nRscript '{machine.HOST_SCRIPTS}/level3.R'\n")
    user(["sh", "-c", recipe("RStudio")]).assert_offloaded("dgemm")


def test_slurm_with_a_mock_srun(run, user):
    task = 'SLURM_STEP_TASKS_PER_NODE=2 SLURM_LOCALID={} "$@"\n'
    save_program(run, "srun", "#!/bin/sh -e\n" + task.format(0) + task.format(1))
    save_program(run, "python3", f'#!/bin/sh\nexec "{machine.python()[0]}" "$@"\n')
    shutil.copy(machine.HOST_SCRIPTS / "level3_numpy.py", run.cwd / "job.py")
    options = {"SLURM_JOB_ID": 7, "STANDIN_DEVICES": 2, "PYTHONPATH": machine.HOST_SCRIPTS}
    assert user(["sh", "-c", recipe("Slurm")], **options).stdout == "right\nright\n"
    rows = map(json.loads, (run.cwd / "liftblas-7.jsonl").read_text().splitlines())
    assert len({row["pid"] for row in rows if row["gpu_calls"]}) == 2


def test_moving_from_nvblas(run, user):
    machine.host("octave")
    (run.cwd / "script.m").write_text(installed.PRODUCT + "single(A) * single(B);\n")
    (run.cwd / "nvblas.conf").write_text(
        "NVBLAS_CPU_BLAS_LIB libopenblas.so.0\nNVBLAS_GPU_LIST ALL\nNVBLAS_TILE_DIM 2048\n"
        "NVBLAS_AUTOPIN_MEM_ENABLED\nNVBLAS_GPU_DISABLED_SGEMM\n"
    )
    options = {"route": None, "min_size": 1}
    before = user(["sh", "-c", recipe("Moving from NVBLAS")], **options)
    user(["sh", "-ec", recipe("Moving from NVBLAS", block=1)], route=None, observe=False)
    (run.cwd / "nvblas.conf").unlink()
    after = user(["liftblas", "octave", "script.m"], **options)
    for result in before, after:
        assert [(c.routine, c.where) for c in result.trace] == [("dgemm", "gpu"), ("sgemm", "cpu")]
        assert result.warnings == []
