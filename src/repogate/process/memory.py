"""When Python looks for garbage."""

import atexit
import gc


def collect_rarely() -> None:
    """For the start: imports make many objects that last, which the collector would go through again and again."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def collect_promptly() -> None:
    """For a server, once it has started: a finished job's buffers are freed only by the collector."""
    gc.freeze()
    gc.set_threshold(700)
