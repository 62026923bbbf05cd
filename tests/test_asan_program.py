"""A program that was built with gcc's AddressSanitizer, whose runtime wants to be loaded first."""

import pytest
from test_config_library import CLIENT, RIGHT, compile_c
from test_doctor import doctor, healthy, problem

import machine

OVERRUNS = """
#include <stdlib.h>
int main(int argc, char **argv) { return ((volatile char *)malloc(1))[argc]; }
"""


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    def call(source, *flags):
        program = tmp_path_factory.mktemp("asan") / "program"
        return compile_c(source, program, "-fsanitize=address", *flags, compiler=gcc)

    gcc = machine.host("gcc")
    return call


@pytest.fixture(scope="module")
def client(build):
    return build(CLIENT, "-l:libopenblas.so.0")


@pytest.mark.parametrize("before", [[], ["sh", "-c", '"$0" && :']], ids=["itself", "in a script"])
@pytest.mark.parametrize("options", [None, "detect_leaks=0"])
def test_it_runs_and_uses_the_gpu(run, client, before, options):
    result = run([*before, client], via="launcher", route="gpu", ASAN_OPTIONS=options)
    assert (result.stdout, result.stderr) == (RIGHT, "")
    result.assert_offloaded("dgemm", "sgemm")


def test_its_errors_are_still_found_under_the_users_options(run, build):
    result = run([build(OVERRUNS)], via="launcher", check=False, ASAN_OPTIONS="exitcode=42")
    assert result.returncode == 42
    assert "heap-buffer-overflow" in result.stderr


def test_doctor_finds_its_blas(run, client):
    assert "intercepted: dgemm_ sgemm_" in healthy(doctor(run, client, ASAN_OPTIONS=None))


def test_doctor_has_the_remedy_for_a_script_that_replaces_the_options(run, client):
    result = doctor(run, "env", "ASAN_OPTIONS=detect_leaks=0", client)
    message, remedy = "ASan runtime does not come first", ":verify_asan_link_order=0"
    assert message in result.stderr
    assert message in problem(result)
    assert problem(result).endswith(remedy)
    healthy(doctor(run, "env", f"ASAN_OPTIONS=detect_leaks=0{remedy}", client))
