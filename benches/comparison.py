"""What the benchmarks share: the program under test, and one result beside another tool's."""

import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILT = Path(__file__).parent.parent / "target/release/catalog"
CATALOG = str(Path(os.environ.get("CATALOG", BUILT)).resolve())


@dataclass(frozen=True)
class Comparison:
    """The seconds that `catalog` and another tool took for one job."""

    job: str
    other: str
    ours: float
    theirs: float

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


@dataclass(frozen=True)
class Ran:
    output: bytes
    seconds: float
    cpu_seconds: float
    peak_mib: float

    @property
    def reply(self) -> Any:
        return json.loads(self.output)

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.2f} CPU s, {self.peak_mib:.0f} MiB"


def timed(command: list[str], exit_code: int = 0) -> Ran:
    """GNU time gives the peak, with mapped pages: a child of this process starts from Python's."""
    with tempfile.NamedTemporaryFile("r") as peak:
        started = time.perf_counter()
        watched = ["/usr/bin/time", "-q", "-f", "%M", "-o", peak.name, *command]
        with subprocess.Popen(watched, stdout=subprocess.PIPE) as child:
            assert child.stdout
            output = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        if os.waitstatus_to_exitcode(status) != exit_code:
            raise SystemExit(f"{' '.join(command)} failed: {output[:2000]!r}")
        return Ran(output, seconds, usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024)


def catalog(store: Path, *args: str) -> Ran:
    return timed([CATALOG, *args, "--store", str(store), "--format", "json", "--quiet"])
