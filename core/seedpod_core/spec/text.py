"""The text of a file, however an editor or Windows saved it."""

import codecs
import logging
import os
import re
from pathlib import Path

from seedpod_core.errors import InputError
from seedpod_core.spec.suggestions import closest

MOST_BYTES = 1 << 20

# UTF-32 comes first, because its little-endian mark starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_INDENTATION = re.compile(r"^[ \xa0]+(?:-\xa0+)?|(?<=:)\xa0+", re.MULTILINE)
_IDLE_TABS = re.compile(r"^ *\t[ \t]*+(?=#|$)", re.MULTILINE)
_log = logging.getLogger("seedpod")


def read_text(path: str | os.PathLike[str]) -> str:
    """The file's text, with plain line ends and no byte-order marks."""
    text = _decoded(_read(path), path)
    text = re.sub(r"\r{1,2}\n|\r", "\n", text).rstrip("\x1a\0")  # DOS tools end a file with Ctrl-Z
    text = re.sub(r"^\ufeff+", "", text, flags=re.MULTILINE)  # each of several joined files brings its own mark
    if text.lstrip().startswith("```"):  # copied from Markdown, with its fence
        text = re.sub(r"^```.*", "", text, flags=re.MULTILINE)
    text = _IDLE_TABS.sub(lambda blank: blank[0].expandtabs(), text)
    return _INDENTATION.sub(lambda spaces: spaces[0].replace("\xa0", " "), text)  # as copied from a web page


def _read(path: str | os.PathLike[str]) -> bytes:
    file = Path(os.path.expanduser(path))
    try:
        with file.open("rb") as stream:
            data = stream.read(MOST_BYTES + 1)
    except FileNotFoundError:
        near = closest(file.name, os.listdir(file.parent) if os.access(file.parent, os.R_OK) else ())
        advice = f"Did you mean {file.with_name(near)}?" if near and near != file.name else "Check the path."
        raise InputError(f"{path}: there is no such file. {advice}") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}. Give a YAML or JSON file.") from None
    if len(data) > MOST_BYTES:
        raise InputError(f"{path}: the file is larger than the limit of {MOST_BYTES >> 20} MiB. Is it the right one?")
    return data


def _decoded(data: bytes, path: str | os.PathLike[str]) -> str:
    encoding = next((name for mark, name in _MARKS.items() if data.startswith(mark)), None) or _unmarked(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        if encoding != "utf-8" or b"\0" in data:
            raise InputError(f"{path}: the file is cut off, or is not text. Save it as UTF-8.") from None
    _log.warning("%s is not UTF-8, so it is read as Windows-1252. If accents come out wrong, save it as UTF-8.", path)
    return data.decode("cp1252", errors="replace")


def _unmarked(data: bytes) -> str:
    """YAML's own rule: the first character is ASCII, so the zero bytes around it give the encoding away."""
    zeros = tuple(byte == 0 for byte in data[:4])
    if zeros in ((True, True, True, False), (False, True, True, True)):
        return "utf-32-be" if zeros[0] else "utf-32-le"
    if any(zeros[:2]):
        return "utf-16-be" if zeros[0] else "utf-16-le"
    return "utf-8"
