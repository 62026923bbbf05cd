"""Finding and reading the config files, as `liftblas config` shows it."""

import os
import re
import shutil

import pytest

import machine

FIXTURES = machine.ROOT / "tests/fixtures/config"
MIB = 1 << 20


@pytest.fixture
def show(run):
    def call(*flags, **options):
        return run(["config", *flags], via="launcher", observe=False, timeout=20, **options)

    return call


def table(result):
    """{key: (value, source)}"""
    rows = re.findall(r'^(\S+) = ("[^"]*"|\S+) +# (.*)$', result.stdout, re.MULTILINE)
    return {key: (value.strip('"'), source) for key, value, source in rows}


def changed(result):
    return {key: value for key, (value, source) in table(result).items() if source != "default"}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_each_value_has_its_source(show, run):
    path = write(run.home / "c", "tile = 1\nthreads = 1\n\ngpus = 1\nroute.dgemm = gpu\n")
    rows = table(show("--tile=3", "--route=cpu", config=path, tile=2, threads=2, gpus=""))
    assert rows["tile"] == ("3", "flag --tile")
    assert rows["threads"] == ("2", "variable LIFTBLAS_THREADS")
    assert rows["gpus"] == ("1", f"{path}:4")
    assert rows["warm"] == ("off", "default")
    assert rows["route"] == ("cpu", "flag --route")
    assert "route.dgemm" not in rows


def users_file(run, text):
    return write(run.home / ".config/liftblas/liftblas.conf", text)


def test_a_key_that_the_nearer_file_lacks_comes_from_the_next(show, run):
    users = users_file(run, "gpus = 1\ngpu_memory = 2G\n")
    local = write(run.cwd / "nvblas.conf", "NVBLAS_TILE_DIM 2048\n")
    result = show()
    assert re.findall(r"# config file: (\S+)", result.stdout) == [str(local), str(users)]
    assert f"# {local}:1: NVBLAS_TILE_DIM is accepted" in result.stdout
    assert table(result)["gpus"] == ("1", f"{users}:1")
    assert table(result)["gpu_memory"] == ("2G", f"{users}:2")


def test_the_nearer_file_wins(show, run):
    users = users_file(run, "tile = 4\nthreads = 4\ngpus = 4")
    local = write(run.cwd / "nvblas.conf", "tile = 3\nthreads = 3\nverify = on")
    theirs = write(run.home / "theirs", "tile = 2\nthreads = 2")
    ours = write(run.home / "ours", "tile = 1")

    def sources(*flags, **variables):
        rows = table(show(*flags, **variables))
        return [rows[key][1] for key in ("tile", "threads", "gpus", "verify")]

    below = [f"{local}:2", f"{users}:3", f"{local}:3"]
    assert sources() == [f"{local}:1", *below]
    assert sources(config=ours) == sources("--config", ours, config=theirs) == [f"{ours}:1", *below]
    both = sources(config=ours, NVBLAS_CONFIG_FILE=theirs)
    assert both == [f"{ours}:1", f"{theirs}:2", f"{users}:3", "default"]


def test_a_nearer_file_wins_even_with_a_wider_key_or_a_default(show, run):
    users_file(run, "route.dgemm = gpu\nmin_size = 9\ngpu_memory = 2G")
    near = write(run.home / "c", "route = cpu\nmin_size.gemm = 5\ngpu_memory = auto")
    expected = {"route": "cpu", "min_size": "9", "min_size.gemm": "5", "gpu_memory": "auto"}
    assert changed(show(config=near)) == expected


def test_any_file_overrules_what_an_nvblas_keyword_implies(show, run):
    users_file(run, "device_pointers = off")
    write(run.cwd / "nvblas.conf", "NVBLAS_TILE_DIM 2048")
    assert changed(show()) == {"device_pointers": "off"}


def test_the_null_device_ends_the_list(show, run):
    users_file(run, "threads = 2")
    write(run.cwd / "nvblas.conf", "nonsense")
    named = write(run.home / "c", "tile = 1")
    assert changed(show("--config", os.devnull)) == {}
    assert changed(show(config=os.devnull, NVBLAS_CONFIG_FILE=named)) == {}
    assert changed(show(config=named, NVBLAS_CONFIG_FILE=os.devnull)) == {"tile": "1"}


def test_the_users_file_follows_xdg(show, run):
    users_file(run, "tile = 6\nverify = on")
    write(run.home / "xdg/liftblas/liftblas.conf", "tile = 5")
    assert changed(show(XDG_CONFIG_HOME=run.home / "xdg")) == {"tile": "5"}
    for ignored in None, "../home/xdg":
        assert changed(show(XDG_CONFIG_HOME=ignored)) == {"tile": "6", "verify": "on"}


def test_each_message_names_its_own_file_once(show, run):
    users = users_file(run, "log_file = /mine\n\nspeed = 11\n")
    local = write(run.cwd / "nvblas.conf", "tile = x\nlog_file = /theirs\n")
    result = show(config="absent", check=False)
    places = re.findall(r"(?m)^liftblas: .*?(/\S+): ", result.stderr)
    assert places == [str(run.cwd / "absent"), f"{local}:1", f"{local}:2", f"{users}:3"]
    assert changed(result) == {"log_file": "/mine"}

    (run.home / "link").symlink_to(users)
    twice = show(config=run.home / "link", NVBLAS_CONFIG_FILE=users, check=False)
    assert re.findall(r"(/\S+): unknown key", twice.stderr) == [f"{run.home}/link:3"]


def test_the_output_is_a_config_file(show, run):
    first = show(config=FIXTURES / "liftblas.conf", keep="off")
    assert all(source != "default" for _, source in table(first).values())
    assert changed(first)["log_file"] == "/var/log/run #1/liftblas.log"
    assert changed(show(config=write(run.home / "saved", first.stdout))) == changed(first)


def test_the_example_changes_nothing_and_each_of_its_lines_is_valid(show, run):
    example = machine.ROOT / "config/liftblas.conf"
    assert changed(show(config=example)) == {}
    text = re.sub(r"^#(?=\w)", "", example.read_text(), flags=re.MULTILINE)
    assert "route.dgemm" in changed(show(config=write(run.home / "c", text)))


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\t").rstrip(),
        lambda text: text.replace("\n", "  \n  ").lower(),
        lambda text: re.sub(r"^(NVBLAS\w+) +", r"\1=", text, flags=re.MULTILINE),
    ],
    ids=["as is", "Windows", "tabs, no final newline", "padded, lower case", "equals signs"],
)
def test_an_nvblas_file(show, run, resave):
    path = write(run.home / "c", resave((FIXTURES / "nvblas.conf").read_text()))
    result = show(NVBLAS_CONFIG_FILE=path)
    assert result.stderr == ""
    assert changed(result) == {
        "gpus": "all",
        "route.sgemm": "cpu",
        "route.zher2k": "cpu",
        "cpu_blas": "libopenblas.so.0",
        "log": "trace",
        "log_file": "stdout",
        "device_pointers": "on",
    }
    unneeded = re.findall(r"(\w+) is accepted and not needed", result.stdout)
    assert [word.upper() for word in unneeded] == [
        "NVBLAS_TILE_DIM",
        "NVBLAS_AUTOPIN_MEM_ENABLED",
        "NVBLAS_CPU_RATIO_CGEMM",
    ]


def test_a_file_in_the_working_directory_names_a_library_only_when_asked(show, run):
    shutil.copy(FIXTURES / "nvblas.conf", run.cwd)
    found = show()
    assert "cpu_blas" not in changed(found)
    assert changed(found)["route.sgemm"] == "cpu"
    assert re.fullmatch(r".*nvblas.conf:8: .*working directory.*LIFTBLAS_CONFIG\n", found.stderr)
    named = show(config="nvblas.conf")
    assert (changed(named)["cpu_blas"], named.stderr) == ("libopenblas.so.0", "")


def make_huge(path):
    with path.open("w") as file:
        file.truncate(1 << 40)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "a folder"),
        (lambda path: path.symlink_to(path), "symbolic links"),
        (lambda path: path.symlink_to("/dev/zero"), "not a regular file"),
        (os.mkfifo, "not a regular file"),
        (lambda path: path.write_text("tile = 8\n", encoding="utf-16"), "save it as UTF-8"),
        (lambda path: path.write_text("tile = 8".ljust(MIB + 1)), "larger than 1 MiB"),
        (make_huge, "larger than 1 MiB"),
    ],
    ids=["missing", "folder", "loop", "device", "FIFO", "UTF-16", "just too large", "1 TiB"],
)
def test_an_unusable_file_costs_one_line(show, run, make, cause):
    make(run.home / "c")
    result = show(NVBLAS_CONFIG_FILE=run.home / "c")
    assert changed(result) == {}
    assert re.fullmatch(rf"liftblas: .*{re.escape(str(run.home))}/c: .*{cause}.*\n", result.stderr)


def test_an_empty_file_or_name_gives_the_defaults_silently(show, run):
    for name in "", write(run.home / "c", ""):
        for result in show(NVBLAS_CONFIG_FILE=name), show(f"--config={name}"):
            assert (changed(result), result.stderr) == ({}, "")


def test_a_file_of_exactly_1_mib_is_read_to_its_end(show, run):
    assert changed(show(config=write(run.home / "c", "tile = 8".rjust(MIB)))) == {"tile": "8"}


def test_errors_have_their_file_line_and_cause_and_stop_the_launcher(show, run):
    path = write(run.home / "c", "tile = 8\nspeed = 11\n# fine\nroute = fast\n")
    result = run(["echo", "ran"], via="launcher", config=path, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.splitlines() == [
        f'liftblas: {path}:2: unknown key "speed": liftblas --help lists the settings',
        f'liftblas: {path}:4: bad value "fast" for route: expected auto, gpu or cpu',
    ]
    shown = show(config=path, check=False)
    assert (shown.returncode, shown.stderr, changed(shown)) == (2, result.stderr, {"tile": "8"})


def test_a_file_of_nonsense_does_not_flood_the_terminal(show, run):
    lines = show(config=write(run.home / "c", "x\n" * 500_000), check=False).stderr.splitlines()
    assert lines[10:] == ["liftblas: and 499990 more errors"]


def test_an_unknown_variable_is_only_noted(show):
    result = show(gpu_mem="4G")
    assert (result.stderr, changed(result)) == ("", {})
    assert "LIFTBLAS_GPU_MEM is not a setting" in result.stdout
