"""Signals that arrive during a call, which the stand-in holds up for as long as a test likes."""

import contextlib
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

import machine

# The second thread takes no signal itself, and obeys one letter from stdin at a time.
CLIENT = r"""
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "product.h"

static pthread_t caller;

static void handle(int number)
{
    (void)!write(1, "handled\n", 8);
}

static void *obey(void *unused)
{
    for (char letter; read(0, &letter, 1) == 1; (void)!write(1, "ok\n", 3)) {
        if (letter == 'h')
            signal(SIGUSR1, handle);
        else
            pthread_kill(caller, SIGTERM);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    sigset_t set;

    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    caller = pthread_self();
    sigfillset(&set);
    pthread_sigmask(SIG_SETMASK, &set, NULL);
    pthread_create(&thread, NULL, obey, NULL);
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    pthread_sigmask(SIG_SETMASK, &set, NULL);
    product_test(200, 200, 200);
    REQUIRE(sigpending(&set) == 0 && sigismember(&set, SIGUSR2));
}
"""


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    path = tmp_path_factory.mktemp("client") / "client"
    folder = machine.ROOT / "tests/clients"
    sources = ["-xc", "-", folder / "product.c", folder / "product_blas.c"]
    command = ["cc", f"-I{folder}", "-o", path, *sources, "-pthread", "-l:libopenblas.so.0"]
    subprocess.run(command, input=CLIENT, text=True, check=True)
    return path


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@contextlib.contextmanager
def held(run, client, name="gemm"):
    """In a process group of its own, since an orphaned one ignores SIGTSTP."""
    with subprocess.Popen(
        [client],
        env=run.environment(route="gpu", STANDIN_HOLD=name, OPENBLAS_NUM_THREADS=1),
        cwd=run.cwd,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        preexec_fn=os.setpgrp,
    ) as process:
        try:
            wait_until((run.cwd / "held").exists)
            yield process
        finally:
            process.kill()


def status(process, key):
    return re.search(rf"{key}:\s+(\w+)", Path(f"/proc/{process.pid}/status").read_text())[1]


@pytest.mark.parametrize("name", ["cuInit", "gemm"])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGRTMAX])
def test_a_signal_without_a_handler_ends_the_process(run, client, name, number):
    with held(run, client, name) as process:
        process.send_signal(number)
        assert process.wait(60) == -number


def test_so_does_one_for_the_calling_thread(run, client):
    with held(run, client) as process:
        process.stdin.write(b"k")
        assert process.wait(60) == -signal.SIGTERM


def test_a_stop_acts_while_a_late_handler_and_a_blocked_signal_wait(run, client):
    waiting = signal.SIGUSR1, signal.SIGUSR2
    with held(run, client) as process:
        process.stdin.write(b"h")
        assert process.stdout.readline() == b"ok\n"
        for number in *waiting, signal.SIGTSTP:
            process.send_signal(number)
        wait_until(lambda: status(process, "State") == "T")
        assert int(status(process, "ShdPnd"), 16) == sum(1 << number - 1 for number in waiting)

        process.send_signal(signal.SIGCONT)
        (run.cwd / "go").touch()
        assert (process.wait(60), process.stdout.read()) == (0, b"handled\n")
