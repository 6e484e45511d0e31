"""Writing files so that a failed run changes none that was there."""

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
