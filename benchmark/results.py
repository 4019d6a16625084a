"""The raw figures. They are saved after every row, so that a later run can replace single rows."""

from collections.abc import Iterable
from pathlib import Path
from statistics import geometric_mean, median

from pydantic import BaseModel

from benchmark.clients import Memory
from benchmark.contenders import REPOGATES


class Sample(BaseModel):
    seconds: float
    characters: int
    calls: int
    disk_bytes: int


class Record(BaseModel):
    """One contender's right answers by round, and what was wrong with the others."""

    new: dict[int, Sample] = {}
    repeated: dict[int, Sample] = {}
    faults: dict[int, str] = {}
    peak: Memory = Memory()

    @property
    def counted(self) -> dict[int, Sample]:
        return self.new or self.repeated

    def median(self, of: str) -> float:
        return float(median(getattr(sample, of) for sample in self.counted.values()))

    @property
    def ms(self) -> float:
        return 1000 * self.median("seconds")

    def ratio(self, other: "Record", *, geometric: bool = False) -> float | None:
        """Jobs differ in size, so only those that both got right are compared."""
        both = self.counted.keys() & other.counted.keys()
        average = geometric_mean if geometric else median
        ours, theirs = ([record.counted[number].seconds for number in both] for record in (self, other))
        return average(ours) / average(theirs) if both else None


class RowResult(BaseModel):
    seed: int
    load: float
    seconds: float = 0
    records: dict[str, Record] = {}
    error: str = ""

    @property
    def ours(self) -> Record:
        return next((self.records[name] for name in REPOGATES if name in self.records), Record())

    @property
    def is_right(self) -> bool:
        return not (
            self.error or any(self.records[name].faults for name in REPOGATES if name in self.records)
        )

    def against(self, peers: Iterable[str], *, geometric: bool = False) -> tuple[float, str] | None:
        """Our time divided by that of the quickest of them, and its name."""
        ratios = {
            name: self.ours.ratio(self.records.get(name, Record()), geometric=geometric) for name in peers
        }
        return max(((ratio, name) for name, ratio in ratios.items() if ratio), default=None)


class CorpusResult(BaseModel):
    name: str = ""
    about: str = ""
    rows: dict[str, RowResult] = {}


class Results(BaseModel):
    machine: str = ""
    corpora: dict[str, CorpusResult] = {}  # By kind.

    @classmethod
    def load(cls, file: Path) -> "Results":
        return cls.model_validate_json(file.read_bytes()) if file.exists() else cls()

    def save(self, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_name(f"{file.name}.new")
        draft.write_text(self.model_dump_json())
        draft.replace(file)
