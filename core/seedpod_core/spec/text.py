"""Reads a text file, whichever editor or system saved it."""

import logging
import os
import re
from pathlib import Path

import chardet

from seedpod_core.errors import InputError
from seedpod_core.spec.suggestions import closest

MAX_BYTES = 1 << 20

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_WINDOWS = "cp1252"
# Where YAML needs ordinary spaces: in the indentation, after a list's dash and after a key's colon.
_SYNTAX_SPACES = re.compile(r"^[ \xa0]+(?:-\xa0+)?|(?<=:)\xa0+", re.MULTILINE)
_TABS_ON_EMPTY_LINES = re.compile(r"^ *\t[ \t]*+(?=#|$)", re.MULTILINE)
_log = logging.getLogger("seedpod")


def read_text(path: str | os.PathLike[str]) -> str:
    """The file's text, with LF line ends, and without what pasting or joining files leaves behind."""
    data = _read_bytes(path)
    text = _decode(data, path)
    text = re.sub(r"\r{1,2}\n|\r", "\n", text)
    text = text.rstrip("\x1a\0")  # DOS tools end a file with Ctrl-Z
    text = re.sub(r"^\ufeff+", "", text, flags=re.MULTILINE)  # each joined file brings its own byte-order mark
    if text.lstrip().startswith("```"):  # copied from Markdown, with its fence
        text = re.sub(r"^```.*", "", text, flags=re.MULTILINE)
    text = _TABS_ON_EMPTY_LINES.sub(lambda match: match[0].expandtabs(), text)
    return _SYNTAX_SPACES.sub(lambda match: match[0].replace("\xa0", " "), text)  # web pages use no-break spaces


def _read_bytes(path: str | os.PathLike[str]) -> bytes:
    file = Path(os.path.expanduser(path))
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file. {_advice_for_missing(file)}") from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"{path}: {reason}. Give a YAML or JSON file.") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: the file is larger than the limit of {MAX_BYTES >> 20} MiB. Is it the right one?")
    return data


def _advice_for_missing(file: Path) -> str:
    neighbours = os.listdir(file.parent) if os.access(file.parent, os.R_OK) else []
    similar = closest(file.name, neighbours)
    if similar and similar != file.name:
        return f"Did you mean {file.with_name(similar)}?"
    return "Check the path."


def _decode(data: bytes, path: str | os.PathLike[str]) -> str:
    detected = chardet.detect(
        data.removesuffix(b"\x1a"),  # a final Ctrl-Z would make a short file look binary
        include_encodings=(*_UNICODE, _WINDOWS),
        max_bytes=MAX_BYTES,
        compat_names=False,
    )
    encoding = detected["encoding"]
    not_text = InputError(f"{path}: the file is cut off, or is not text. Save it as UTF-8.")
    if encoding is None:
        raise not_text
    if encoding == _WINDOWS:
        _log.warning(
            "%s is not UTF-8, so it is read as Windows-1252. If accents come out wrong, save it as UTF-8.", path
        )
    try:
        # Windows-1252 leaves five bytes undefined, and a comment in another code page may hold them.
        return data.decode(encoding, errors="replace" if encoding == _WINDOWS else "strict")
    except UnicodeDecodeError:
        raise not_text from None
