"""What the benchmarks share: the program under test, and one result beside another tool's."""

import os
from dataclasses import dataclass
from pathlib import Path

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
