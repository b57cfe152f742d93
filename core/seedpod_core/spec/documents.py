"""YAML and JSON as plain values that remember their lines.

PyYAML only splits the text into events. Its own loaders follow YAML 1.1, where 1e-4 is text and `no` is false, let the
last of two equal keys win, and expand aliases without a limit.
"""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from seedpod_core.errors import InputError
from seedpod_core.spec.base import LONGEST_NUMBER
from seedpod_core.spec.field_errors import KeyPath, value_at

MOST_DEPTH = 32
MOST_VALUES = 20_000
MOST_CHARACTERS = 2 << 20

_WORDS = {"": None, "~": None} | {
    spelling: value
    for word, value in {"null": None, "true": True, "false": False}.items()
    for spelling in (word, word.title(), word.upper())
}
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_INTEGER = re.compile(rf"[-+]?{_DIGITS}")
_OTHER_BASE = re.compile(r"0x[0-9a-fA-F]+|0o[0-7]+")
_FLOAT = re.compile(rf"[-+]?(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)")
_JSON_TEXT = re.compile(r'"(?:[^"\\]|\\.)*+"')
_TOO_DEEP = f"this is nested more than {MOST_DEPTH} levels deep, which is the limit."
_STANDARD_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "map", "seq")}


@dataclass
class Document:
    """One document of a file."""

    source: str
    value: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)

    def line(self, path: KeyPath) -> int:
        """The line of a key, or of the nearest block around it."""
        return next((self.lines[path[:n]] for n in range(len(path), -1, -1) if path[:n] in self.lines), 1)

    def where(self, path: KeyPath) -> str:
        return f"{self.source}, line {self.line(path)}"

    def inside(self, *path: str | int) -> "Document":
        """The part at `path`, as a document of its own."""
        lines = {key[len(path) :]: line for key, line in self.lines.items() if key[: len(path)] == path}
        return Document(self.source, value_at(self.value, path), lines)


def scalar(text: str) -> Any:
    """What unquoted text means in YAML 1.2, with 1_000 as a number too. Raises ValueError for infinity and NaN."""
    if text in _WORDS:
        return _WORDS[text]
    if len(text) > LONGEST_NUMBER:
        return text
    if _INTEGER.fullmatch(text):
        return int(text)
    if _OTHER_BASE.fullmatch(text):
        return int(text, 0)
    is_float = _FLOAT.fullmatch(text)
    if _NOT_FINITE.fullmatch(text) or (is_float and math.isinf(float(text))):
        raise ValueError(f"{text} is not a finite number, so JSON cannot hold it. Write a large one, or add quotes.")
    return float(text) if is_float else text


def parse_documents(text: str, source: str) -> list[Document]:
    """The documents in `text` that hold anything. `source` names it in errors."""
    text = _json_as_yaml(text)
    try:
        return [document for document in _Reader(text, source).documents() if document.value is not None]
    except yaml.MarkedYAMLError as error:
        raise InputError(_syntax_problem(error, text, source)) from None
    except (yaml.YAMLError, UnicodeError):
        lines = enumerate(text.split("\n"), 1)
        line = next((number for number, line in lines if not line.replace("\t", "").isprintable()), 1)
        raise InputError(f"{source}, line {line}: this has a character that is not text. Is it a YAML file?") from None


def _json_as_yaml(text: str) -> str:
    """JSON is YAML but for its tabs, and for the rare characters that it allows, or escapes in two halves."""
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return text
    return _JSON_TEXT.sub(_requoted, text.replace("\t", " "))


def _requoted(match: re.Match[str]) -> str:
    if match[0].isascii() and match[0].isprintable() and "\\" not in match[0]:
        return match[0]
    return '"' + json.loads(match[0]).encode("unicode_escape").decode().replace('"', '\\"') + '"'


def _syntax_problem(error: yaml.MarkedYAMLError, text: str, source: str) -> str:
    lines = text.split("\n")
    index = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    where = f"{source}, line {index + 1}"
    if "nesting depth" in str(error.problem):
        return f"{where}: {_TOO_DEEP}"
    if re.match(r" *\t", lines[index]):
        return f"{where}: YAML cannot be indented with tabs. Use spaces."
    if "escape" in str(error.problem) or "hex" in str(error.problem):
        return f"{where}: a backslash in double quotes starts an escape. Put a Windows path in 'single quotes'."
    start = error.context_mark
    context = f" ({error.context} from line {start.line + 1})" if start and start.line != index else ""
    return f"{where}: this is not valid YAML: {error.problem}{context}. Check the indentation, colons and quotes."


class _Reader:
    def __init__(self, text: str, source: str) -> None:
        self._events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self._source = source
        self._values = self._characters = 0
        self._line = 1
        self._anchors: dict[str, Any] = {}
        self._lines: dict[KeyPath, int] = {}

    def documents(self) -> Iterator[Document]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors, self._lines = {}, {}
                yield Document(self._source, self._value(self._next(), ()), self._lines)

    def _next(self) -> Any:
        event: Any = next(self._events)
        self._line = event.start_mark.line + 1
        return event

    def _refusal(self, problem: str) -> InputError:
        return InputError(f"{self._source}, line {self._line}: {problem}")

    def _count(self, depth: int, text: Any) -> None:
        self._values += 1
        self._characters += len(text) if isinstance(text, str) else 0
        if depth > MOST_DEPTH:
            raise self._refusal(_TOO_DEEP)
        if self._values > MOST_VALUES or self._characters > MOST_CHARACTERS:
            raise self._refusal(
                f"with aliases expanded, the file passes the limit of {MOST_VALUES:,} keys and values or "
                f"{MOST_CHARACTERS >> 20} MiB of text. Split it, or use ranges for long lists."
            )

    def _value(self, event: Any, path: KeyPath) -> Any:
        self._lines.setdefault(path, self._line)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._refusal(
                    f"*{event.anchor} has no &{event.anchor} that ends before it. Is it text? Quote it."
                )
            return self._copy(self._anchors[event.anchor], len(path))
        if event.tag not in (None, "!", *_STANDARD_TAGS):
            raise self._refusal(f"the tag {event.tag} is not supported. Write a plain value.")
        self._count(len(path), getattr(event, "value", None))
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(path)
        else:
            value = [self._value(item, (*path, index)) for index, item in enumerate(self._until_end())]
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _until_end(self) -> Iterator[Any]:
        while not isinstance(event := self._next(), yaml.CollectionEndEvent):
            yield event

    def _scalar(self, event: yaml.ScalarEvent) -> Any:
        is_text = event.tag.endswith(("!", ":str")) if event.tag else bool(event.style)
        try:
            return event.value if is_text else scalar(event.value)
        except ValueError as error:
            raise self._refusal(str(error)) from None

    def _mapping(self, path: KeyPath) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for event in self._until_end():
            if not isinstance(event, yaml.ScalarEvent):
                raise self._refusal("a key must be plain text. Is this a {{ template }} that was not filled in?")
            key = event.value
            self._count(len(path), key)
            if key in own:
                raise self._refusal(f"{key} is already set on line {self._lines[*path, key]}. Remove one of the two.")
            self._lines[*path, key] = self._line
            own[key] = self._value(self._next(), (*path, key))
        merged = own.pop("<<", [])
        for block in merged if isinstance(merged, list) else [merged]:
            if not isinstance(block, dict):
                raise self._refusal("<< takes a block, or a list of blocks, as in `<<: *defaults`.")
            own = block | own
        return own

    def _copy(self, value: Any, depth: int) -> Any:
        self._count(depth, value)
        if isinstance(value, dict):
            return {self._copy(key, depth): self._copy(item, depth + 1) for key, item in value.items()}
        return [self._copy(item, depth + 1) for item in value] if isinstance(value, list) else value
