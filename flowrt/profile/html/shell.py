"""What flowrt's pages share: one file, with its styles and script, that asks for nothing else."""

import base64
import contextlib
import hashlib
import json
import string
from importlib import resources
from pathlib import Path

from flowrt.errors import InputError
from flowrt.trace.reader import is_trace

_OPENING = b"<!doctype html"


def assemble(package: str, template: str, script: str, **fields: str) -> str:
    """Fill in a template from `package`'s page/, whose styles and modules join the report's."""
    files = _sources(__package__) | _sources(package)
    modules = _import_map({name: text for name, text in files.items() if name.endswith(".js")})
    start = f'import "{script}";'
    return string.Template(files[template]).substitute(
        fields,
        policy=_policy(modules, start),
        styles="".join(text for name, text in files.items() if name.endswith(".css")),
        modules=modules,
        start=start,
    )


def refuse_other_files(path: Path) -> None:
    """As after `flowrt profile --html run.trace`, or `--html app.py`."""
    if is_trace(path):
        raise InputError(f"{path} is a trace, and would be lost. Name a page, such as run.html.")
    if path.suffix.lower() not in (".html", ".htm") and _holds_other_than_a_page(path):
        raise InputError(f"{path} is not a page, and would be lost. Name one, such as run.html.")


def _holds_other_than_a_page(path: Path) -> bool:
    with contextlib.suppress(OSError):  # Writing it will tell what is wrong.
        if path.is_file():
            with path.open("rb") as file:
                return not _OPENING.startswith(file.read(len(_OPENING)).lower())
    return False


def _sources(package: str) -> dict[str, str]:
    files = sorted((resources.files(package) / "page").iterdir(), key=lambda file: file.name)
    return {file.name: file.read_text("utf-8") for file in files}


def _import_map(modules: dict[str, str]) -> str:
    """Each module as an address that holds it. Such an address has no folder to be relative to."""

    def address(name: str, source: str) -> str:
        source = source.replace('from "./', 'from "') + f"//# sourceURL={name}"
        return f"data:text/javascript;base64,{base64.b64encode(source.encode()).decode()}"

    return json.dumps({"imports": {name: address(name, text) for name, text in modules.items()}})


def _policy(*scripts: str) -> str:
    """Have the browser itself refuse the network."""
    digests = (base64.b64encode(hashlib.sha256(text.encode()).digest()) for text in scripts)
    allowed = " ".join(f"'sha256-{digest.decode()}'" for digest in digests)
    return f"default-src 'none'; style-src 'unsafe-inline'; script-src data: {allowed}"
