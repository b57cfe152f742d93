"""Writes YAML for people: text looks as it was typed, cannot control a terminal, and reads back the same."""

import re
from collections.abc import Iterable
from typing import Any

import yaml

from seedpod_core.spec.documents import parse_scalar
from seedpod_core.spec.yaml_limits import TEXT_TAG

# Control characters, line breaks other than LF, and the marks that reorder the text around them.
_HIDDEN = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = None
        if _HIDDEN.search(text):
            style = '"'  # the only style that has escapes
        elif not _stays_text(text):
            style = "'"
        return self.represent_scalar(TEXT_TAG, text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def _stays_text(text: str) -> bool:
    """PyYAML quotes by the rules of YAML 1.1, and study files follow 1.2, in which `1e-4` is a number too."""
    if text in ("y", "Y", "n", "N"):  # kubectl reads these as true and false
        return False
    try:
        return isinstance(parse_scalar(text), str)
    except ValueError:
        return False


def to_yaml(documents: Iterable[Any]) -> str:
    """The documents, with their keys in order and `---` between them."""
    text = yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)
    return _HIDDEN.sub(lambda match: f"\\u{ord(match[0]):04X}", text)  # PyYAML leaves the reordering marks as they are
