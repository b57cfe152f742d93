"""Parses YAML and JSON into plain values, with the line of each key for error messages.

The loader is yamlcore's, which gives PyYAML the types of YAML 1.2: `1e-4` is a number and `no` is text. ruamel.yaml
does not serve, because its C parser refuses `{task: module:Callable}` and its Python parser a tab at a line's end.
"""

import json
import math
import re
from dataclasses import dataclass, field
from typing import Any

import yaml
import yamlcore

from seedpod_core.errors import InputError
from seedpod_core.spec.base import MAX_NUMBER_LENGTH
from seedpod_core.spec.field_errors import TOO_DEEP, KeyPath, value_at
from seedpod_core.spec.yaml_limits import TEXT_TAG, LimitedComposer, UnsupportedYaml

_CoreLoader: Any = yamlcore.CCoreLoader if yaml.__with_libyaml__ else yamlcore.CoreLoader
_GROUPED_DIGITS = re.compile(r"[-+]?\.?[0-9]+(?:[_.][0-9]+)*\.?(?:[eE][-+]?[0-9]+)?")
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')


@dataclass
class Document:
    """One YAML document. `source` names its file in errors, and `lines` has the line of each key and list item."""

    source: str
    value: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)

    def line(self, path: KeyPath) -> int:
        """The line of a key, or of the nearest block around it."""
        while path and path not in self.lines:
            path = path[:-1]
        return self.lines.get(path, 1)

    def location(self, path: KeyPath) -> str:
        """The file and line of a key, as an error message starts."""
        return f"{self.source}, line {self.line(path)}"

    def subdocument(self, *path: str | int) -> "Document":
        """The part at `path`, as a document of its own."""
        depth = len(path)
        lines = {key[depth:]: line for key, line in self.lines.items() if key[:depth] == path}
        return Document(self.source, value_at(self.value, path), lines)


class _StudyLoader(LimitedComposer, _CoreLoader):
    """YAML 1.2 within seedpod's limits, plus `1_000` and `<<` merges, and without infinity and NaN."""

    def __init__(self, text: str) -> None:
        _CoreLoader.__init__(self, text)
        LimitedComposer.__init__(self)

    def resolve(self, kind: Any, value: str | None, implicit: Any) -> Any:
        if value and len(value) > MAX_NUMBER_LENGTH:
            return TEXT_TAG
        if value and _GROUPED_DIGITS.fullmatch(value):
            value = value.replace("_", "")
        return super().resolve(kind, value, implicit)

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        value = super().construct_object(node, deep=True)  # a merge needs its blocks filled in
        if isinstance(value, float) and not math.isfinite(value):
            problem = f"{node.value} is not a finite number, so JSON cannot hold it. Write a large one, or add quotes."
            raise UnsupportedYaml(problem, node)
        return value

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[str, Any]:
        mapping = super().construct_mapping(node, deep)
        merge_key = next((key for key, _ in node.value if key.value == "<<" and not key.style), None)
        if merge_key is None:  # in quotes, it is a key like any other
            return mapping
        merged = mapping.pop("<<")
        blocks = merged if isinstance(merged, list) else [merged]
        for block in blocks:
            if not isinstance(block, dict):
                raise UnsupportedYaml("<< takes a block, or a list of blocks, as in `<<: *defaults`.", merge_key)
            mapping = block | mapping
        return mapping


def parse_scalar(text: str) -> Any:
    """What `text` would mean, unquoted, in a file. Raises ValueError for infinity and NaN."""
    loader = _StudyLoader("")
    tag = loader.resolve(yaml.ScalarNode, text, implicit=(True, False))
    return loader.construct_object(yaml.ScalarNode(tag, text))


def parse_documents(text: str, source: str) -> list[Document]:
    """The documents in `text` that hold anything. `source` names it in errors."""
    text = _json_as_yaml(text)
    documents = []
    try:
        loader = _StudyLoader(text)
        while loader.check_data():
            value = loader.get_data()
            if value is not None:
                documents.append(Document(source, value, loader.lines))
    except UnsupportedYaml as error:
        raise InputError(f"{source}, line {error.mark.line + 1}: {error}") from None
    except yaml.MarkedYAMLError as error:
        raise InputError(_describe_syntax_error(error, text, source)) from None
    except (yaml.YAMLError, UnicodeError):
        line = _first_unprintable_line(text)
        raise InputError(f"{source}, line {line}: this has a character that is not text. Is it a YAML file?") from None
    return documents


def _json_as_yaml(text: str) -> str:
    """JSON with the same lines, but without what YAML's parser refuses: tabs, some characters and surrogate pairs."""
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return text
    return _JSON_STRING.sub(lambda match: _string_as_yaml(match[0]), text.replace("\t", " "))


def _string_as_yaml(quoted: str) -> str:
    if quoted.isascii() and quoted.isprintable() and "\\" not in quoted:
        return quoted
    escaped = json.loads(quoted).encode("unicode_escape").decode()
    return '"' + escaped.replace('"', '\\"') + '"'


def _first_unprintable_line(text: str) -> int:
    for number, line in enumerate(text.split("\n"), 1):
        if not line.replace("\t", "").isprintable():
            return number
    return 1


def _describe_syntax_error(error: yaml.MarkedYAMLError, text: str, source: str) -> str:
    lines = text.split("\n")
    index = error.problem_mark.line if error.problem_mark else 0
    index = min(index, len(lines) - 1)
    location = f"{source}, line {index + 1}"
    problem = str(error.problem)
    if "nesting depth" in problem:
        return f"{location}: {TOO_DEEP}"
    if re.match(r" *\t", lines[index]):
        return f"{location}: YAML cannot be indented with tabs. Use spaces."
    if "escape" in problem or "hex" in problem:
        return f"{location}: a backslash in double quotes starts an escape. Put a Windows path in 'single quotes'."
    if error.context_mark and error.context_mark.line != index:
        problem += f" ({error.context} from line {error.context_mark.line + 1})"
    return f"{location}: this is not valid YAML: {problem}. Check the indentation, colons and quotes."
