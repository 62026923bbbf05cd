"""make install and make package, and the man pages and completions that come with them."""

import os
import re
import subprocess

import pytest

import installed
import machine
import oldest
import terminal

FILES = {
    "bin/liftblas",
    "lib/libliftblas.so",
    "lib/libliftblas_full.so",
    "lib/pkgconfig/liftblas.pc",
    "share/bash-completion/completions/liftblas.bash",
    "share/doc/liftblas/config/liftblas.conf",
    "share/liftblas/liftblas.jl",
    "share/liftblas/manifest.txt",
    "share/man/man1/liftblas.1",
    "share/man/man5/liftblas.conf.5",
    "share/zsh/site-functions/_liftblas",
}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return installed.install(tmp_path_factory.mktemp("prefix"))


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    installed.make_from_build("package", f"PACKAGES={folder}")
    return folder


def test_the_product_is_installed_and_nothing_of_the_tests(prefix):
    files = installed.files_in(prefix)
    assert {file for file in files if "/docs/" not in file} == FILES
    assert "share/doc/liftblas/docs/recipes.md" in files
    installed.check_no_file_names(prefix, machine.ROOT, machine.BUILD)


@pytest.mark.parametrize("name", ["moved", "it's a $folder: here"])
def test_an_installation_may_move_and_be_linked_to(run, tmp_path, name):
    moved = installed.install(tmp_path / "first place").rename(tmp_path / name)
    link = run.home / "liftblas"
    link.symlink_to(moved / "bin/liftblas")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", str(tmp_path))
        installed.check_installation(run, moved, link)


def test_uninstall_removes_only_what_install_staged(tmp_path):
    prefix = tmp_path / "stage/opt/lift blas"
    (prefix / "lib").mkdir(parents=True)
    (prefix / "lib/other.so").touch()
    where = f"DESTDIR={tmp_path}/stage", "PREFIX=/opt/lift blas"
    installed.make_from_build("install", *where)
    assert installed.files_in(prefix) > FILES

    installed.make("uninstall", f"BUILD={tmp_path}/none", *where)
    assert installed.files_in(tmp_path) == {"stage/opt/lift blas/lib/other.so"}
    assert list(prefix.rglob("liftblas*")) == []
    assert "not installed" in installed.make("uninstall", *where, check=False).stderr


def test_install_replaces_the_list_that_root_may_own(tmp_path):
    with (machine.BUILD / "install_manifest.txt").open("a") as old:
        installed.install(tmp_path)
        assert os.fstat(old.fileno()).st_nlink == 0


@pytest.mark.parametrize("target", ["install", "uninstall"])
@pytest.mark.parametrize("prefix", ["", "~/.local", "here"])
def test_a_relative_prefix_is_refused(tmp_path, target, prefix):
    where = f"DESTDIR={tmp_path}/", f"PREFIX={prefix}"
    result = installed.make_from_build(target, *where, check=False)
    assert "PREFIX must be an absolute path" in result.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("kind", ["deb", "tar.gz"])
def test_package(run, tmp_path, packages, kind):
    prefix = installed.unpack(packages, kind, tmp_path / "unpacked")
    installed.check_installation(run, prefix)
    installed.check_no_file_names(prefix, machine.ROOT, machine.BUILD)


def test_the_tarball_runs_on_the_oldest_glibc(run, tmp_path, packages):
    oldest.check_installation(run, installed.unpack(packages, "tar.gz", tmp_path / "unpacked"))


def test_the_deb_suits_debian(packages):
    (deb,) = packages.glob("*.deb")
    assert "libc6 (>=" in subprocess.check_output(["dpkg-deb", "-f", deb, "Depends"], text=True)
    listing = subprocess.check_output(["dpkg-deb", "--contents", deb], text=True)
    assert "./usr/share/zsh/vendor-completions/_liftblas" in listing
    assert {line.split()[1] for line in listing.splitlines()} == {"root/root"}


def test_the_man_pages_name_every_setting(run, prefix):
    config = run([machine.LAUNCHER, "config"], via="plain", observe=False).stdout
    keys = re.findall(r"^(\w+) = ", config, re.MULTILINE)
    assert "gpu_memory" in keys
    for page, separator in ("man1/liftblas.1", "-"), ("man5/liftblas.conf.5", "_"):
        command = [machine.host("groff"), "-man", "-ww", "-Tascii", "-P-cbou"]
        result = run([*command, prefix / "share/man" / page], via="plain")
        assert result.stderr == ""
        tags = re.findall(r"^ +(?:--(?:\[no-\])?)?([a-z_-]+)", result.stdout, re.MULTILINE)
        assert {key.replace("_", separator) for key in keys} <= set(tags)


# What is typed after "liftblas ", and what one Tab makes of it.
COMPLETIONS = {
    "--gpu-m": "--gpu-memory=",
    "--no-hu": "--no-huge-pages",
    "--log=tr": "--log=trace",
    "--log tr": "--log trace",
    "--route.getrf": "--route.getrf=",
    "--route.gemm=c": "--route.gemm=cpu",
    "--config=sett": "--config=settings.conf",
    "--warm conf": "--warm config",
    "--log=off --tile 8 some-pro": "--log=off --tile 8 some-program",
    "some-program sett": "some-program settings.conf",
    "some-program --gpu-m": "some-program --gpu-m",
}
PLAIN_ZSH = "PROMPT='> '; unsetopt prompt_sp; zmodload zsh/zle; unset zle_bracketed_paste"
SHELLS = {
    "bash": (["--norc"], "source {}/share/bash-completion/completions/liftblas.bash"),
    "zsh": (["-d"], "fpath+=({}/share/zsh/site-functions); autoload compinit; compinit -u"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_completion(run, prefix, shell):
    flags, setup = SHELLS[shell]
    (run.cwd / "settings.conf").touch()
    (run.home / "some-program").touch(0o755)
    (run.home / ".zshrc").write_text(PLAIN_ZSH)
    command = [machine.host(shell), *flags]
    with terminal.at_prompt(run, command, via="plain", PS1="> ") as session:
        session.type(f'{setup.format(prefix)}; PATH=$HOME; liftblas() {{ echo "<$*"">"; }}\n')
        for typed, expected in COMPLETIONS.items():
            session.type(f"liftblas {typed}\t\n")
            line = session.expect(r"<[^$\n]*>\n").rpartition("<")[2].removesuffix(">\n")
            assert line == expected or (shell, f"{line}=") == ("zsh", expected)  # Enter drops it
