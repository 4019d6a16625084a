"""Notices when the config file changes, and keeps the last good settings when it breaks."""

import logging
import re
import threading
from collections.abc import Callable
from dataclasses import replace

from repogate.config.host import Host
from repogate.config.selection import Selection, read_config, select
from repogate.config.settings import Settings
from repogate.errors import SetupError
from repogate.host_paths import stamp

_log = logging.getLogger("repogate")
_HOST_PATH = re.compile(r"(?<!\w)/[^\s:]+")


class LiveSettings:
    def __init__(self, selection: Selection, host: Host, check: Callable[[Settings], None]) -> None:
        self._host = host
        self._check = check
        self._lock = threading.Lock()
        self._stamp = stamp(host.config_file)
        self.current = self._load(selection)
        self._had_text = bool(self._stamp and self._stamp.size)
        # To take the last project out of the file is not to ask for the server's current folder.
        self._selection = replace(selection, may_serve_here=not read_config(selection, host).projects)
        self.problem: str | None = None

    def refresh(self) -> bool:
        """Whether `current` has changed."""
        with self._lock:
            if (now := stamp(self._host.config_file)) == self._stamp:
                return False
            self._stamp, before = now, self.current
            try:
                if self._had_text and not (now and now.size):  # An editor may be half way through saving it.
                    raise SetupError("The config file is empty or gone.")
                settings = self._load(self._selection)
                if stamp(self._host.config_file) == now:
                    self.current, self.problem, self._had_text = settings, None, bool(now and now.size)
            except SetupError as error:
                _log.error("The last good config stays in use. %s", error)
                self.problem = _HOST_PATH.sub("…", str(error).replace(str(self._host.config_file), "config"))[
                    :300
                ]
            return self.current != before

    def _load(self, selection: Selection) -> Settings:
        settings = select(selection, self._host)
        self._check(settings)
        return settings
