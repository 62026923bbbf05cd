"""A benchmark program that answers each line of its stdin with a line of JSON."""

import contextlib
import json
import re
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Record = dict[str, Any]
TRACE = re.compile(r"liftblas\[\d+\]: (\w+)(?: \w+=\d+)* (gpu|cpu) (\w+) ([\d.]+) ms ?(.*)")


class WorkerError(Exception):
    pass


class Worker:
    def __init__(self, command: list[str], env: dict[str, str], timeout_seconds: float) -> None:
        self.timeout_seconds = timeout_seconds
        # A file in memory: a pipe would wake this process in the middle of a timed call.
        self.log = tempfile.NamedTemporaryFile("a", dir="/dev/shm")  # noqa: SIM115
        self.log_reader = Path(self.log.name).open(errors="replace")  # noqa: SIM115
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            command,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            errors="replace",
        )

    @contextlib.contextmanager
    def watchdog(self) -> Iterator[None]:
        timer = threading.Timer(self.timeout_seconds, self.process.kill)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def ask(self, line: str) -> Record:
        """The answer, with what liftblas logged meanwhile: `routes` counts its trace lines, and
        `route` is the last, which belongs to the outermost call."""
        assert self.process.stdin and self.process.stdout
        with self.watchdog():
            with contextlib.suppress(BrokenPipeError):
                print(line, file=self.process.stdin, flush=True)
            answer = next((text for text in self.process.stdout if text.startswith("{")), None)
        said = self.log_reader.read().splitlines()
        if answer is None:
            last = " | ".join(text for text in said[-3:] if not TRACE.match(text))
            raise WorkerError(f"exit {self.process.wait()}: {last[-300:]}")

        record: Record = json.loads(answer)
        traces = [match for text in said if (match := TRACE.match(text))]
        if traces:
            routes = [" ".join(match.group(1, 2, 3, 5)).strip() for match in traces]
            record["routes"], record["route"] = Counter(routes), routes[-1].partition(" ")[2]
            record["gpu_ms"] = sum(float(match[4]) for match in traces if match[2] == "gpu")
        if warnings := [t for t in said if t.startswith("liftblas[") and not TRACE.match(t)]:
            record["warning"] = warnings[0]
        return record

    def has_loaded(self, library: str) -> bool:
        return f"/{library}." in Path(f"/proc/{self.process.pid}/maps").read_text(errors="replace")

    def finish(self) -> float:
        """Lets the program exit, and returns the milliseconds since it was started."""
        if self.process.returncode is None:
            with self.watchdog():
                self.process.communicate()
        return (time.perf_counter() - self.started) * 1e3

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, raised: object, *_: object) -> None:
        if raised:
            self.process.kill()
        self.finish()
        self.log.close()
        self.log_reader.close()
