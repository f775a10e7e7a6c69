"""The disk that the servers keep their data on, and a way to fill it."""

import os
import resource
import shutil
import subprocess
from contextlib import contextmanager, suppress


class Disk:
    """A tmpfs if this user may mount one. Otherwise a limit on file size stands in for a full disk."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", "size=512m,mode=1777", "tmpfs", folder]
        self.is_mounted = subprocess.run(mount, capture_output=True).returncode == 0
        self.kind = "tmpfs" if self.is_mounted else "file-size limit"

    def close(self):
        if self.is_mounted:
            subprocess.run(["umount", "--lazy", self.folder], check=True)

    def full(self, pids):
        return self._filled() if self.is_mounted else _limited(pids)

    @contextmanager
    def _filled(self):
        filler = self.folder / "filler"
        with filler.open("wb", buffering=0) as file:
            os.posix_fallocate(file.fileno(), 0, max(shutil.disk_usage(self.folder).free - 2**24, 1))
            file.seek(0, os.SEEK_END)
            with suppress(OSError):
                while True:
                    file.write(bytes(4096))
        try:
            yield
        finally:
            filler.unlink()


@contextmanager
def _limited(pids):
    def limit_to(size):
        for pid in pids:
            with suppress(ProcessLookupError):
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit_to(0)
    try:
        yield
    finally:
        limit_to(resource.RLIM_INFINITY)
