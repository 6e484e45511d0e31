"""Writing files so that a failed run changes none that was there."""

import errno
import os
import shutil
import tempfile
from pathlib import Path
from typing import BinaryIO


class Staging:
    """New files wait in a hidden folder inside `folder` until all of them are whole."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._hidden = Path(tempfile.mkdtemp(prefix=".flowrt-partial-", dir=folder))

    def create(self, name: str) -> BinaryIO:
        """Open the file that `commit` will put at `name`."""
        target = self._folder / name
        if target.is_dir():  # Found now, it cannot stop a commit halfway.
            raise IsADirectoryError(errno.EISDIR, f"{name} is a folder")
        # A rename would pay no heed to the file's own permissions.
        if target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
            raise PermissionError(errno.EACCES, f"{name} is write-protected")
        return (self._hidden / name).open("wb")

    def commit(self) -> None:
        for staged in list(self._hidden.iterdir()):
            target = self._folder / staged.name
            if target.is_file():
                shutil.copymode(target, staged)
            staged.replace(target)

    def discard(self) -> None:
        """Remove the hidden folder, with whatever was not committed."""
        shutil.rmtree(self._hidden, ignore_errors=True)
