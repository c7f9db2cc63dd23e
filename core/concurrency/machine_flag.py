"""A flag that one user's processes on one machine all see.

It is a file lock, so it writes nothing and ends with its process. Use it only as a hint: it is never seen on Windows,
from another container, or if its file cannot be opened.
"""

import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl


class MachineFlag:
    def __init__(self, name: str) -> None:
        self._file: int | None = None
        self._raised = False
        if sys.platform != "win32":
            with suppress(OSError):
                # Not in the data folder, which other machines may share.
                path = Path(tempfile.gettempdir(), f"predmarket-{os.getuid()}-{name}")
                file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)
                self._file = file if os.fstat(file).st_uid == os.getuid() else None

    def set(self, *, up: bool) -> None:
        if self._file is not None and up != self._raised:
            self._raised = up
            with suppress(OSError):
                # Each process has a byte of its own, so that several can have it up.
                fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB if up else fcntl.LOCK_UN, 1, os.getpid())

    def is_up(self) -> bool:
        """Whether another process has it up."""
        try:
            if self._file is not None:
                os.lockf(self._file, os.F_TEST, 0)
        except OSError as error:
            return isinstance(error, BlockingIOError | PermissionError)
        return False
