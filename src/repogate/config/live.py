"""Notices when the config file changes, and keeps the last good settings when it breaks."""

import logging
import os
import re
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from repogate.config.file import parse_settings, read_text
from repogate.config.host import Host
from repogate.config.selection import Selection, read_config, select
from repogate.errors import SetupError
from repogate.host_paths import Stamp, has_settled, stamp

_log = logging.getLogger("repogate")
_EMPTY = "the file is empty or gone"
# All that a caller learns of a complaint. The rest may name host paths, and projects that are not theirs.
_TELLABLE = re.compile(rf"{_EMPTY}|line \d+, column \d+|(?<=[. ])\w{{1,40}} is not a known key")


class LiveSettings:
    def __init__(self, selection: Selection, host: Host, check_root: Callable[[Path], None]) -> None:
        self._host = host
        self._check_root = check_root
        self._lock = threading.Lock()
        self._stamp = _settled(stamp(host.config_file))
        self._is_pipe = os.path.exists(host.config_file) and not os.path.isfile(host.config_file)
        self._written = read_config(selection, host)
        # To take the last project out of the file is not to ask for the server's current folder.
        self._selection = replace(selection, may_serve_here=not self._written.projects)
        self.current, faults = select(self._selection, host, self._written, check_root, {})
        if faults:
            raise SetupError("\n".join(faults))
        self._complaint: str | None = None

    @property
    def problem(self) -> str | None:
        if (complaint := self._complaint) is None:
            return None
        found = _TELLABLE.search(complaint)
        return f"The operator can run repogate doctor{f' ({found[0]})' if found else ''}."

    def refresh(self) -> None:
        with self._lock:
            now = stamp(self._host.config_file)
            # A refused file is tried again, since its fault may lie elsewhere, as with an unplugged disk.
            if self._is_pipe or (now == self._stamp and self._complaint is None):
                return
            self._stamp = _settled(now)
            try:
                self._reload()
            except Exception as error:  # Whatever the file holds, the server goes on.
                if str(error) != self._complaint:
                    _log.error("The config is broken, and its last good form stays in use. %s", error)
                self._complaint = str(error)
            else:
                self._complaint = None

    def _reload(self) -> None:
        file = self._host.config_file
        text = read_text(file) if os.path.lexists(file) else ""
        # An editor may be half way through saving it.
        if self._written.model_fields_set and not text.strip():
            raise SetupError(f"{file}: {_EMPTY}. Put it back, or restart the server.")
        written = parse_settings(text, file, self._host.home)
        settings, faults = select(
            self._selection, self._host, written, self._check_root, self.current.projects
        )
        if settings != self.current or not faults:
            self.current, self._written = settings, written
        if faults:
            raise SetupError("\n".join(faults))


def _settled(now: Stamp | None) -> Stamp | None:
    """For a file that could be written again within one tick of the clock, a stamp that matches none."""
    return now if now is None or has_settled(now.ctime_ns) else Stamp(0, 0, 0, 0)
