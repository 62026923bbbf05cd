"""An interactive program on a pseudo-terminal."""

import contextlib
import fcntl
import os
import re
import select
import signal
import subprocess
import termios
import time

import pytest

PROMPT = r"> $"


def take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell ignores it for background jobs


class Terminal:
    def __init__(self, process, master):
        self.process = process
        self.master = master
        self.unread = ""

    def type(self, text):
        os.write(self.master, text.encode())

    def expect(self, pattern, timeout=60):
        """Waits for a match, and returns the output up to its end."""
        deadline = time.monotonic() + timeout
        while not (match := re.search(pattern, self.unread)):
            left = deadline - time.monotonic()
            if left < 0 or not select.select([self.master], [], [], left)[0]:
                pytest.fail(f"no {pattern!r} within {timeout} s, after:\n{self.unread[-2000:]}")
            try:
                self.unread += (
                    os.read(self.master, 65536).decode(errors="replace").replace("\r", "")
                )
            except OSError:
                pytest.fail(f"the program ended before {pattern!r}:\n{self.unread[-2000:]}")
        text, self.unread = self.unread[: match.end()], self.unread[match.end() :]
        return text

    def enter(self, line):
        """Types a line, and returns what appears before the next prompt."""
        self.type(line + "\n")
        return self.expect(r"\n[^\n]*" + PROMPT)

    def leave(self):
        """Types Ctrl-D, and returns the exit status."""
        self.type("\x04")
        return self.process.wait(60)


@contextlib.contextmanager
def at_prompt(run, command, **options):
    """Starts a command as `run` would, and waits for its first prompt."""
    master, slave = os.openpty()
    with subprocess.Popen(
        list(map(str, command)),
        env=run.environment(TERM="dumb", PYTHON_BASIC_REPL=1, COLUMNS=1000, **options),
        cwd=run.cwd,
        stdin=slave,
        stdout=slave,
        stderr=slave,
        start_new_session=True,
        preexec_fn=take_terminal,
    ) as process:
        os.close(slave)
        try:
            terminal = Terminal(process, master)
            terminal.expect(PROMPT)
            yield terminal
        finally:
            process.kill()
            os.close(master)
