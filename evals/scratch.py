"""A folder for patient data that doesn't outlive its process."""

import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from ..core import digest_of

# The pipe closes however its writer ends. The shell leaves the waiting to a grandchild, because
# Ray kills a worker's children along with it.
_JANITOR = 'exec 3<&0; (read -r line <&3; rm -rf -- "$1" "$1.lock") &'


class Scratch:
    """It goes when it is closed, or when the process dies, or else when the next one is made."""

    def __init__(self, within: Path) -> None:
        # Machines may share `within`, and not see each other's locks.
        machine = digest_of(socket.gethostname())[:16]
        for lock in within.glob(f"{machine}-*.lock"):
            _remove_if_abandoned(lock)
        self.folder = within / f"{machine}-{uuid4().hex}"
        self._lock = FileLock(self.folder.with_suffix(".lock"), thread_local=False)
        self._lock.acquire()
        self.folder.mkdir(0o700)
        self._janitor = subprocess.Popen(
            ["sh", "-c", _JANITOR, "sh", self.folder], stdin=subprocess.PIPE, start_new_session=True
        )
        self._janitor.wait()

    def close(self) -> None:
        """The janitor stays to the process's end, for what a running thread may yet write."""
        shutil.rmtree(self.folder, ignore_errors=True)


def _remove_if_abandoned(lock: Path) -> None:
    # A lock without its folder may be about to be taken.
    if (folder := lock.with_suffix("")).is_dir():
        with suppress(Timeout), FileLock(lock, timeout=0):
            shutil.rmtree(folder, ignore_errors=True)
            lock.unlink(missing_ok=True)
