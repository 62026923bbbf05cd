"""The launcher: its command line, the environment that it hands on, and its exit statuses."""

import os
import re
import shutil

import pytest

import machine

HUGE_PAGES = "glibc.malloc.hugetlb=1"


@pytest.fixture
def cli(run):
    def call(*arguments, launcher=machine.LAUNCHER, **options):
        return run([launcher, *arguments], via="plain", observe=False, **options)

    return call


@pytest.fixture
def child_environment(cli):
    def call(*arguments, **options):
        result = cli(*arguments, "env", "-0", **{"GLIBC_TUNABLES": None, **options})
        assert (result.stderr, result.warnings) == ("", [])
        return dict(entry.split("=", 1) for entry in result.stdout.split("\0")[:-1])

    return call


def settings_in(environment):
    ours = {k[len("LIFTBLAS_") :]: v for k, v in environment.items() if k.startswith("LIFTBLAS_")}
    ours.pop("OFFER", None)  # it depends on the kernel; see test_huge_pages.py
    return ours


def preloads(environment):
    entries = environment["LD_PRELOAD"].split(":")
    runtimes = machine.sanitizer_runtimes()
    assert entries[: len(runtimes)] == runtimes
    return entries[len(runtimes) :]


def install(prefix, library_folder="lib"):
    for source, folder in (machine.LAUNCHER, "bin"), (machine.LIBRARY, library_folder):
        (prefix / folder).mkdir(parents=True, exist_ok=True)
        shutil.copy(source, prefix / folder)
    return prefix / "bin/liftblas"


def only_line(result):
    assert result.stdout == ""
    assert re.fullmatch(r"liftblas: .*\n", result.stderr)
    return result.stderr


def test_a_program_with_no_large_call_sees_nothing(cli, run):
    result = cli("sh", "-c", "echo one two | tr a-z A-Z | cat")
    assert (result.stdout, result.stderr, result.warnings) == ("ONE TWO\n", "", [])
    assert [*run.cwd.iterdir(), *run.home.iterdir()] == []


def test_the_program_replaces_the_launcher(cli):
    result = cli("sh", "-c", 'cat; echo "$PPID"; exit 7', stdin="in\n", check=False)
    assert (result.returncode, result.stdout) == (7, f"in\n{os.getpid()}\n")


def test_arguments_after_the_program_are_its_own(cli):
    words = ["--help", "--route=cpu", "", "a b", "--", "$(x)", "config"]
    assert cli("--warm=off", "printf", "%s\\n", *words).stdout.splitlines() == words


@pytest.mark.parametrize("name", ["config", "help", "--help", "-x"])
def test_any_name_is_a_program_after_two_dashes(cli, run, name):
    (run.home / name).write_text("#!/bin/sh\necho mine\n")
    (run.home / name).chmod(0o755)
    assert cli("--", name, PATH=run.home).stdout == "mine\n"


def test_flags_become_variables(child_environment):
    flags = "--gpu-memory=4G --gpus 0,1 --route.dgemm=gpu --min-size.syrk 64 --verify"
    flags += " --no-tensor-cores --report=off --tile=8 --tile=16"
    assert settings_in(child_environment(*flags.split())) == {
        "GPU_MEMORY": "4G",
        "GPUS": "0,1",
        "ROUTE_DGEMM": "gpu",
        "MIN_SIZE_SYRK": "64",
        "VERIFY": "on",
        "TENSOR_CORES": "off",
        "REPORT": "off",
        "TILE": "16",
    }


def test_a_flag_removes_the_variables_that_it_overrules(child_environment):
    variables = {"route": "gpu", "route_dgemm": "gpu", "route_dsyrk": "auto", "root": "/opt"}
    assert settings_in(child_environment("--route.gemm=cpu", **variables)) == {
        "ROUTE": "gpu",
        "ROUTE_GEMM": "cpu",
        "ROUTE_DSYRK": "auto",
        "ROOT": "/opt",
    }


def test_paths_are_passed_on_absolute(child_environment, run):
    (run.cwd / "my.conf").write_text("tile = 8\n")
    flags = ["--config", "my.conf", "--log-file=~/a log", "--cpu-blas=./libx.so"]
    assert settings_in(child_environment(*flags, report_file="out/r.jsonl")) == {
        "CONFIG": str(run.cwd / "my.conf"),
        "LOG_FILE": str(run.home / "a log"),
        "CPU_BLAS": str(run.cwd / "libx.so"),
        "REPORT_FILE": str(run.cwd / "out/r.jsonl"),
    }
    seen = child_environment("--log-file=stdout", "--cpu-blas=x.so", NVBLAS_CONFIG_FILE="my.conf")
    assert settings_in(seen) == {"LOG_FILE": "stdout", "CPU_BLAS": "x.so"}
    assert seen["NVBLAS_CONFIG_FILE"] == str(run.cwd / "my.conf")


def test_an_existing_preload_is_kept_after_liftblas(child_environment):
    seen = child_environment(LD_PRELOAD="libm.so.6 libresolv.so.2")
    assert preloads(seen) == [str(machine.LIBRARY), "libm.so.6", "libresolv.so.2"]


def test_a_launcher_inside_another_adds_nothing_twice(child_environment, tmp_path):
    seen = child_environment("--huge-pages", machine.LAUNCHER, launcher=install(tmp_path / "other"))
    assert preloads(seen) == [str(machine.LIBRARY)]
    assert seen["GLIBC_TUNABLES"] == HUGE_PAGES
    assert seen["ASAN_OPTIONS"].count("verify_asan_link_order") == 1


@pytest.mark.parametrize(
    ("flags", "before", "after"),
    [
        ([], None, None),
        ([], "glibc.malloc.arena_max=2", "glibc.malloc.arena_max=2"),
        (["--huge-pages"], None, HUGE_PAGES),
        (["--huge-pages=on"], "", HUGE_PAGES),
        (["--huge-pages"], "glibc.malloc.arena_max=2", f"{HUGE_PAGES}:glibc.malloc.arena_max=2"),
        (["--huge-pages"], "glibc.malloc.hugetlb=0", "glibc.malloc.hugetlb=0"),
        (["--no-huge-pages"], None, None),
        (["--no-huge-pages"], HUGE_PAGES, HUGE_PAGES),
    ],
)
def test_huge_pages(child_environment, flags, before, after):
    assert child_environment(*flags, GLIBC_TUNABLES=before).get("GLIBC_TUNABLES") == after


@pytest.mark.parametrize("library_folder", ["bin", "lib"])
def test_the_library_is_found_from_the_real_executable(child_environment, tmp_path, library_folder):
    link = tmp_path / "link"
    link.symlink_to(install(tmp_path / "prefix", library_folder))
    library = tmp_path / "prefix" / library_folder / "libliftblas.so"
    assert preloads(child_environment(launcher=link)) == [str(library)]


@pytest.mark.parametrize("name", ["my tools", "a:b", "$LIB"])
def test_an_install_path_that_the_preload_cannot_hold(cli, tmp_path, name):
    launcher = install(tmp_path / name)
    for _ in range(2):
        result = cli("sh", "-c", "cd / && cat /proc/self/maps", launcher=launcher, TMPDIR=tmp_path)
        assert result.stderr == ""
        assert str(tmp_path / name / "lib/libliftblas.so") in result.stdout


def test_no_link_goes_into_a_folder_that_others_can_write(cli, tmp_path):
    folder = tmp_path / f"liftblas-{os.geteuid()}"
    folder.mkdir()
    folder.chmod(0o777)
    result = cli("true", launcher=install(tmp_path / "a b"), TMPDIR=tmp_path, check=False)
    assert result.returncode == 125
    assert "not a private folder" in only_line(result)
    assert list(folder.iterdir()) == []


def test_a_missing_library_is_named(cli, tmp_path):
    result = cli("true", launcher=install(tmp_path / "prefix", "elsewhere"), check=False)
    assert result.returncode == 125
    assert f"libliftblas.so is neither in {tmp_path}/prefix/bin" in only_line(result)


@pytest.mark.parametrize(
    ("program", "status", "cause"),
    [
        ("no-such-program", 127, "cannot run no-such-program: not found on PATH"),
        ("two\nlines", 127, "two\\x0alines"),
        ("./absent", 127, "No such file"),
        ("script", 127, "put ./ before"),
        ("./script", 127, "its interpreter is missing"),
        ("on-path", 127, "its interpreter is missing"),
        ("./data", 126, "Permission denied"),
        ("/", 126, "Permission denied"),
    ],
)
def test_a_program_that_cannot_run(cli, run, program, status, cause):
    (run.cwd / "data").touch()
    (run.cwd / "script").write_text("#!/no/such/shell\n")
    (run.cwd / "script").chmod(0o755)
    (run.home / "on-path").symlink_to(run.cwd / "script")
    result = cli(program, check=False, PATH=run.home)
    assert result.returncode == status
    assert cause in only_line(result)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "name a program"),
        ("--verify --", "name a program"),
        ("--fast echo", "unknown option --fast"),
        ("-v echo", "unknown option -v"),
        ("--no-tile echo", "unknown option --no-tile"),
        ("--route.ddot=gpu echo", "no such routine"),
        ("--route=fast echo", 'bad value "fast" for --route: expected auto, gpu or cpu'),
        ("--threads echo", 'bad value "echo" for --threads'),
        ("--log-file --verify echo", "--log-file needs a value"),
        ("--tile", "--tile needs a value"),
        ("--config", "--config needs a value"),
        ("config extra", 'not "extra"'),
    ],
)
def test_a_bad_command_line_exits_2(cli, line, cause):
    result = cli(*line.split(), check=False)
    assert result.returncode == 2
    assert cause in only_line(result)


@pytest.mark.parametrize(
    ("variable", "cause"),
    [("gpus", 'bad value "x" for LIFTBLAS_GPUS'), ("route_dgem", "LIFTBLAS_ROUTE_DGEM: no such")],
)
def test_a_bad_variable_exits_2(cli, variable, cause):
    result = cli("echo", check=False, **{variable: "x"})
    assert result.returncode == 2
    assert cause in only_line(result)


def test_version(cli):
    assert re.fullmatch(r"liftblas \d+\.\d+\.\d+\n", cli("--version").stdout)


def test_the_help_the_manual_and_the_example_have_every_setting(cli):
    defaults = re.findall(r"^(\w+) = (\S+)", cli("config").stdout, re.MULTILINE)
    help_text = cli("--help").stdout
    manual = (machine.ROOT / "docs/settings.md").read_text()
    example = (machine.ROOT / "config/liftblas.conf").read_text()
    assert len(defaults) >= 16
    assert cli("-h").stdout == cli("help").stdout == cli("config", "--help").stdout == help_text
    for key, value in defaults:
        assert re.search(rf"--(\[no-\])?{key.replace('_', '-')}[ =[].*\[{value}\]\n", help_text)
        assert f"| `{key}` | `{value}` |" in manual
        assert f"\n#{key} = {value}\n" in example


@pytest.mark.parametrize(("before", "after"), [(None, "22"), ("30", "30")])
def test_openblas_spins_briefly_unless_the_user_chose(child_environment, before, after):
    assert child_environment(OPENBLAS_THREAD_TIMEOUT=before)["OPENBLAS_THREAD_TIMEOUT"] == after
