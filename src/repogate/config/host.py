"""What the lower layers know of the operator's account. Only the command line finds it out."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Host:
    env: Mapping[str, str]
    home: Path
    config_file: Path
    config_folder: Path
    state: Path
    cache: Path
    temp: Path

    @property
    def private(self) -> tuple[Path, ...]:
        """Out of reach of every tool and command, also inside a root."""
        return self.config_file, self.config_folder, self.state, self.cache
