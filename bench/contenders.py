"""Who can serve a call, and how a program is started under each of them."""

import functools
import os
import platform
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from cases import Case
from worker import Record

HOSTS = Path(__file__).resolve().parent / "hosts"
NVBLAS_LIBRARIES = "libnvblas.so.1[23]"


@dataclass(frozen=True)
class Contender:
    name: str
    kind: str  # cpu, lift, resident, nvblas or cupy
    env: dict[str, str] = field(default_factory=dict)
    tile: int = 0
    pinned: bool = False
    profile: str = ""  # "none" or "fresh" in place of the user's; only the route counts then

    @property
    def uses_cpu(self) -> bool:
        return self.kind == "cpu" or self.env.get("LIFTBLAS_ROUTE") == "cpu"

    def serves(self, case: Case) -> bool:
        if self.kind == "nvblas":  # it sees no LAPACK call, no gemmt and nothing of pip's NumPy
            return case.program in ("octave", "r") or (case.is_level3 and "gemmt" not in case.name)
        if self.kind == "cupy":
            return case.program == "numpy" and case.name in ("product", "sproduct", "gram")
        return self.kind != "resident" or case.program == "driver"


CONTENDERS = {
    contender.name: contender
    for contender in (
        Contender("cpu", "cpu"),
        Contender("resident", "resident"),
        Contender("cupy", "cupy"),
        Contender("lift", "lift"),
        Contender("lift-warm", "lift", {"LIFTBLAS_WARM": "on"}),
        Contender("lift-4G", "lift", {"LIFTBLAS_GPU_MEMORY": "4G"}),
        Contender("route-cpu", "lift", {"LIFTBLAS_ROUTE": "cpu", "LIFTBLAS_LOG": "warn"}),
        Contender("route-gpu", "lift", {"LIFTBLAS_ROUTE": "gpu"}),
        Contender("auto", "lift", profile="none"),
        Contender("auto-tuned", "lift", profile="fresh"),
        *(Contender(f"nvblas-{t}", "nvblas", tile=t) for t in (2048, 8192)),
        *(Contender(f"nvblas-{t}pin", "nvblas", tile=t, pinned=True) for t in (2048, 4096, 8192)),
    )
}


def parse_variant(text: str) -> Contender:
    """NAME:KEY=VALUE,... A lower-case key is a setting, and any other a variable."""
    name, _, rest = text.partition(":")
    pairs = [pair.split("=", 1) for pair in re.split(r",(?=[\w.]+=)", rest)]
    if not name or name in CONTENDERS or any(len(pair) != 2 for pair in pairs):
        raise ValueError(text)
    env = {f"LIFTBLAS_{k.upper().replace('.', '_')}" if k.islower() else k: v for k, v in pairs}
    return Contender(name, "lift", env)


class Machine:
    def __init__(self, build: Path, python: str, threads: int, scratch: Path) -> None:
        self.build, self.threads, self.scratch = build, threads, scratch
        self.commands = {
            "driver": [str(build / "bench/driver")],
            "overhead": [str(build / "bench/overhead")],
            "octave": ["octave-cli", "--norc", "--quiet", "--no-history", str(HOSTS / "serve.m")],
            "r": ["Rscript", "--vanilla", str(HOSTS / "serve.R")],
            "numpy": [python, str(HOSTS / "serve.py")],
        }
        self.env = {k: v for k, v in os.environ.items() if k != "OPENBLAS_CORETYPE"}
        self.env["OPENBLAS_NUM_THREADS"] = str(threads)
        self.cpuinfo = Path("/proc/cpuinfo").read_text()
        self.kernels: dict[str, str] = {}
        self.overrides: dict[str, dict[str, str]] = {}

    @functools.cached_property
    def gpus(self) -> list[str]:
        query = ["nvidia-smi", "--query-gpu=name,memory.total,driver_version", "--format=csv"]
        if not shutil.which(query[0]):
            return []
        found = subprocess.run(query, capture_output=True, text=True, check=False)
        return found.stdout.splitlines()[1:] if found.returncode == 0 else []

    @functools.cached_property
    def nvblas(self) -> Path | None:
        toolkits = [os.environ.get("CUDA_HOME", ""), "/usr/local/cuda", "/usr"]
        places = [(t, f"lib*/{d}{NVBLAS_LIBRARIES}") for t in toolkits if t for d in ("", "*/")]
        return next((path for root, pattern in places for path in Path(root).glob(pattern)), None)

    @functools.cached_property
    def is_tuned(self) -> bool:
        """Makes the fresh profile, the first time."""
        env = self.env | self.kernel_override("driver")
        env["XDG_CACHE_HOME"] = str(self.scratch / "fresh")
        command = [str(self.build / "liftblas"), "tune"]
        return subprocess.run(command, env=env, stdout=sys.stderr, check=False).returncode == 0

    def lacks(self, contender: Contender, program: str) -> str | None:
        if not shutil.which(self.commands[program][0]):
            return f"no {self.commands[program][0]}"
        if contender.profile == "fresh" and not self.is_tuned:
            return "tune failed"
        if contender.kind in ("nvblas", "cupy") and not self.gpus:
            return "no GPU"
        return "no NVBLAS" if contender.kind == "nvblas" and not self.nvblas else None

    def kernel_override(self, program: str) -> dict[str, str]:
        """On a CPU newer than itself OpenBLAS picks an SSE3 kernel, which is no fair baseline."""
        if program not in self.overrides:
            said = subprocess.run(
                self.commands[program],
                env=self.env | {"OPENBLAS_VERBOSE": "2"},
                input="",
                capture_output=True,
                errors="replace",
                check=False,
            ).stderr
            kernel = "".join(re.findall(r"Core: (\w+)", said)[-1:])
            self.overrides[program] = {}
            if kernel in ("Prescott", "Katmai", "Barcelona", "Opteron") and "avx2" in self.cpuinfo:
                kernel = "SkylakeX" if "avx512vl" in self.cpuinfo else "Haswell"
                self.overrides[program] = {"OPENBLAS_CORETYPE": kernel}
            self.kernels[program] = kernel
        return self.overrides[program]

    def nvblas_config(self, contender: Contender) -> str:
        path = self.scratch / f"{contender.name}.conf"
        path.write_text(
            "NVBLAS_CPU_BLAS_LIB libopenblas.so.0\n"
            "NVBLAS_GPU_LIST ALL\n"
            f"NVBLAS_TILE_DIM {contender.tile}\n"
            + ("NVBLAS_AUTOPIN_MEM_ENABLED\n" if contender.pinned else "")
        )
        return str(path)

    def launch(
        self, contender: Contender, program: str, settings: dict[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """The command and its environment. Calls are repeated on the same matrices to time them,
        so none is kept unless `settings` says so."""
        settings = {"LIFTBLAS_KEEP": "off"} | settings
        return self.put_under(contender, program, self.commands[program], settings)

    def launch_script(
        self, contender: Contender, program: str, words: list[str], settings: dict[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """The same for another script of that host, with its arguments. No setting is added."""
        return self.put_under(contender, program, [*self.commands[program][:-1], *words], settings)

    def put_under(
        self, contender: Contender, program: str, command: list[str], settings: dict[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """The driver gets no huge pages from the launcher, so that its memory is the same for
        every contender."""
        preload = None
        env = self.env | self.kernel_override(program)
        if contender.kind == "lift":
            env |= settings | contender.env
            if contender.profile:
                env["XDG_CACHE_HOME"] = str(self.scratch / contender.profile)
            if program == "driver":
                env["LIFTBLAS_HUGE_PAGES"] = "off"
            if program == "overhead":
                preload = self.build / "libliftblas.so"
            else:
                command = [str(self.build / "liftblas"), *command]
        elif contender.kind == "nvblas":
            env["NVBLAS_CONFIG_FILE"] = self.nvblas_config(contender)
            preload = self.nvblas
        elif contender.kind != "cpu":
            command = [*command, f"--{contender.kind}"]
        if preload:
            env["LD_PRELOAD"] = f"{env.get('LD_PRELOAD', '')}:{preload}".lstrip(":")
        return command, env

    def describe(self) -> Record:
        huge_pages = Path("/sys/kernel/mm/transparent_hugepage/enabled")
        return {
            "cpu": "".join(re.findall(r"model name\s*: (.*)", self.cpuinfo)[:1]),
            "cores": len(os.sched_getaffinity(0)),
            "blas_threads": self.threads,
            "openblas_kernels": self.kernels,
            "gpus": self.gpus,
            "system": platform.platform(),
            "huge_pages": huge_pages.read_text().strip() if huge_pages.exists() else None,
            "settings": {k: v for k, v in self.env.items() if k.startswith("LIFTBLAS_")},
        }
