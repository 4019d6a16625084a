"""Changes a file that a person keeps, leaving its encoding, line endings, mode and links as they are."""

import os
import shlex
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path

from repogate.edit.document import Document
from repogate.edit.splice import rewrite
from repogate.errors import Refusal, SetupError
from repogate.host_paths import canonical


def update_text(file: Path, change: Callable[[str], str]) -> bool:
    """Whether it changed. A file that is not there is empty."""
    target = canonical(file)
    try:
        document = Document.of(str(file), target.read_bytes() if target.exists() else b"", None)
        if (data := rewrite(document, change(document.text)).data) == document.data:
            return False
        mode = target.stat().st_mode & 0o777 if target.exists() else 0o600
        if not mode & stat.S_IWUSR:  # A rename would not ask.
            raise SetupError(f"{file} is read-only. To let it be changed: chmod u+w {shlex.quote(str(file))}")
        target.parent.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder, open(f"{folder}/new", "wb") as new:
            os.fchmod(new.fileno(), mode)
            new.write(data)
            new.flush()
            os.fsync(new.fileno())
            os.replace(new.name, target)
    except OSError as error:
        raise SetupError(f"{file} cannot be changed: {error.strerror}. Check its permissions.") from None
    except Refusal as refusal:
        raise SetupError(refusal.message) from None
    return True
