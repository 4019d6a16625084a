"""What every table of the config file is made of."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo


def _host_path(path: Path, info: ValidationInfo) -> Path:
    if path.parts[:1] == ("~",) and info.context:
        path = Path(info.context["home"], *path.parts[1:])
    if not path.is_absolute() or "\0" in str(path):
        raise ValueError("must be an absolute path, or start with ~/")
    return path


HostPath = Annotated[Path, AfterValidator(_host_path)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
