"""Holds a YAML file to seedpod's limits while PyYAML composes it, and notes the line of each key.

Composing is the step in which PyYAML turns the parser's events into a tree of nodes. It has no limits of its own, so a
small file of nested aliases could take all the memory.
"""

import copy
from typing import Any

import yaml
from yaml.composer import Composer

from seedpod_core.spec.field_errors import MAX_DEPTH, TOO_DEEP, KeyPath

MAX_VALUES = 20_000
MAX_CHARACTERS = 2 << 20

TEXT_TAG = "tag:yaml.org,2002:str"
_TOO_LARGE = (
    f"with aliases expanded, the file passes the limit of {MAX_VALUES:,} keys and values or "
    f"{MAX_CHARACTERS >> 20} MiB of text. Split it, or use ranges for long lists."
)
_STANDARD_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "map", "seq")}


class UnsupportedYaml(ValueError):
    """Valid YAML that seedpod does not accept. `place` is the event or node at which it was found."""

    def __init__(self, problem: str, place: Any) -> None:
        super().__init__(problem)
        self.mark = place.start_mark


class LimitedComposer(Composer):
    """The composing part of a loader. The limits count over all documents of a file."""

    peek_event: Any  # from the loader's parser

    def __init__(self) -> None:
        Composer.__init__(self)
        self.lines: dict[KeyPath, int] = {}
        """The line of each key and list item in the latest document."""
        self._path: KeyPath = ()
        self._value_count = 0
        self._character_count = 0

    def compose_document(self) -> Any:
        self.lines = {}
        return super().compose_document()

    def compose_node(self, parent: Any, index: Any) -> Any:
        """PyYAML calls this for each node. `index` is a list position, the node of a key, or None for a key itself."""
        event = self.peek_event()
        if isinstance(parent, yaml.MappingNode) and index is None:
            return self._compose_key(event, parent)

        parent_path = self._path
        if parent is not None:
            self._path += (index if isinstance(index, int) else index.value,)
        self.lines.setdefault(self._path, event.start_mark.line + 1)
        if isinstance(event, yaml.AliasEvent):
            node = self._compose_alias(event, parent, index)
        else:
            _normalize_tag(event)
            node = self._compose_counted(event, parent, index)
        self._path = parent_path
        return node

    def _compose_key(self, event: Any, parent: Any) -> Any:
        line = event.start_mark.line + 1
        if not isinstance(event, yaml.ScalarEvent):
            raise UnsupportedYaml("a key must be plain text. Is this a {{ template }} that was not filled in?", event)
        path = (*self._path, event.value)
        if path in self.lines:  # the loader would refuse it too, but names neither the key nor its first line
            first_line = self.lines[path]
            raise UnsupportedYaml(f"{event.value} is already set on line {first_line}. Remove one of the two.", event)
        self.lines[path] = line
        event.tag = TEXT_TAG  # as in JSON, which a study is stored as
        return self._compose_counted(event, parent, None)

    def _compose_counted(self, event: Any, parent: Any, index: Any) -> Any:
        self._count(getattr(event, "value", ""), len(self._path), event)
        self.anchors.pop(event.anchor, None)  # YAML lets an anchor be defined again, and PyYAML does not
        return super().compose_node(parent, index)

    def _compose_alias(self, alias: Any, parent: Any, index: Any) -> Any:
        anchored = self.anchors.get(alias.anchor)
        if anchored is None or anchored.end_mark is None:
            name = alias.anchor
            raise UnsupportedYaml(f"*{name} has no &{name} that ends before it. Is it text? Quote it.", alias)
        return self._expand(super().compose_node(parent, index), len(self._path), alias)

    def _expand(self, node: Any, depth: int, alias: Any) -> Any:
        """A copy of an anchored node. Each use of an alias then counts in full, and gets a value of its own."""
        self._count(node.value if isinstance(node, yaml.ScalarNode) else "", depth, alias)
        expanded = copy.copy(node)
        if isinstance(node, yaml.SequenceNode):
            expanded.value = [self._expand(item, depth + 1, alias) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            expanded.value = [
                (self._expand(key, depth, alias), self._expand(value, depth + 1, alias)) for key, value in node.value
            ]
        return expanded

    def _count(self, text: str, depth: int, event: Any) -> None:
        self._value_count += 1
        self._character_count += len(text)
        if depth > MAX_DEPTH:
            raise UnsupportedYaml(TOO_DEEP, event)
        if self._value_count > MAX_VALUES or self._character_count > MAX_CHARACTERS:
            raise UnsupportedYaml(_TOO_LARGE, event)


def _normalize_tag(event: Any) -> None:
    """`!` and `!!str` make a value text. Other standard tags leave its type to its spelling. The rest are refused."""
    if event.tag is None:
        return
    if event.tag != "!" and event.tag not in _STANDARD_TAGS:
        raise UnsupportedYaml(f"the tag {event.tag} is not supported. Write a plain value.", event)
    if isinstance(event, yaml.ScalarEvent) and event.tag in ("!", TEXT_TAG):
        event.tag = TEXT_TAG
    else:
        event.tag = None
        event.implicit = (True, False)  # PyYAML's way to say "unquoted"
