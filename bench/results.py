"""The results file: the hardware, and a record for each suite, case and contender."""

import json
import math
import sys
from collections.abc import Iterable
from pathlib import Path

from cases import Case
from worker import Record

LINK_BYTES_PER_MS = 45e6


class Row:
    """One case's records, by contender."""

    def __init__(self, case: str) -> None:
        self.case = case
        self.records: dict[str, Record] = {}

    def ms(self, contender: str) -> float:
        """NaN unless the contender ran and was right."""
        record = self.records.get(contender, {})
        return float(record["ms"]) if record.get("ok") else math.nan

    def best_nvblas(self) -> str:
        ran = [n for n in self.records if n.startswith("nvblas") and not math.isnan(self.ms(n))]
        return min(ran, key=self.ms, default="")

    def floor_ms(self) -> float:
        """A Level 3 routine can overlap its copies with its work, and a LAPACK routine cannot."""
        resident = self.ms("resident")
        link = float(self.records.get("resident", {}).get("bytes", 0)) / LINK_BYTES_PER_MS
        return max(resident, link) if Case(self.case).is_level3 else resident + link


class Results:
    def __init__(self) -> None:
        self.header: Record = {}
        self.suites: dict[str, dict[str, Row]] = {}

    def load(self, paths: Iterable[Path]) -> None:
        for path in paths:
            try:
                self.header = json.loads(path.read_text())
                for record in self.header.pop("results"):
                    self.add(record)
            except (OSError, ValueError, LookupError, TypeError) as error:
                sys.exit(f"{path}: cannot be read as results: {error!r}")

    def add(self, record: Record) -> None:
        rows = self.suites.setdefault(record["suite"], {})
        row = rows.setdefault(record["case"], Row(record["case"]))
        if "skipped" not in record or record["contender"] not in row.records:
            row.records[record["contender"]] = record

    def records(self) -> list[Record]:
        rows = (row for rows in self.suites.values() for row in rows.values())
        return [record for row in rows for record in row.records.values()]

    def save(self, path: Path) -> None:
        partial = path.with_name(path.name + ".partial")
        text = json.dumps(self.header | {"results": self.records()})
        partial.write_text(text.replace('{"suite"', '\n{"suite"') + "\n")
        partial.replace(path)


def on_gpu(record: Record) -> bool:
    """By the trace. In the driver, no call of the routine itself may have stayed on the CPU."""
    routes = [route.split()[:2] for route in record.get("routes", ()) if "query" not in route]
    own = [where for routine, where in routes if routine == record.get("routine")]
    return set(own) == {"gpu"} if "routine" in record else any(w == "gpu" for _, w in routes)


def fault(record: Record) -> str | None:
    """Why a record spoils the run."""
    if "failed" in record:
        return str(record["failed"])
    if record.get("ok") is False:
        return f"WRONG result, error {record.get('error')}"
    if record.get("must_offload") and not on_gpu(record):
        return f"not offloaded: {record.get('route', 'no trace')}"
    return None
