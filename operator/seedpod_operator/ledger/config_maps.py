"""A study's ledger, as pages in ConfigMaps that the Study owns.

Whether a page is full follows from its text alone, so every writer appends at the same place, and the API server lets
only one of them succeed. That, with fixed names for workloads, is why two operators need no election.
"""

from collections.abc import Sequence

from seedpod_core.planner import Entry, LedgerState, decode, encode
from seedpod_operator.builders import names
from seedpod_operator.builders.names import Role
from seedpod_operator.kube.api import CONFIG_MAP, Api, Object
from seedpod_operator.workloads.child_builder import Blueprint

_FULL = 32_000  # characters; each append writes its page again, so pages stay small
_LARGEST_APPEND = 800_000  # bytes; a ConfigMap holds 1 MiB


def _page_name(study: Object, index: int) -> str:
    return names.child_name(study["metadata"]["name"], study["metadata"]["uid"], f"ledger-page-{index}")


def _key(index: int) -> str:
    return f"{index:05d}.jsonl"


def _stored_pages(api: Api, study: Object) -> list[Object]:
    labels = {names.OWNER: study["metadata"]["uid"], names.ROLE: Role.LEDGER}
    return api.list(CONFIG_MAP, study["metadata"]["namespace"], labels)


def _texts(pages: list[Object]) -> list[str] | None:
    """The text of each page in order, or None if one is missing."""
    texts = {key: text for page in pages for key, text in page.get("data", {}).items()}
    keys = [_key(index) for index in range(len(pages))]
    return [texts[key] for key in keys] if texts.keys() == set(keys) else None


def read_entries(api: Api, study: Object) -> list[Entry]:
    """The whole ledger of a Study in a cluster."""
    return decode("".join(_texts(_stored_pages(api, study)) or []))


class Ledger:
    """One study's ledger and its fold. If a pass leaves entries in the fold unstored, the next one loads it afresh."""

    def __init__(self, api: Api) -> None:
        self.state = LedgerState()
        self._api = api
        self._stored: int | None = None
        self._index = 0
        self._text = ""
        self._version: str | None = None

    def page_names(self, study: Object) -> list[str]:
        return [_page_name(study, index) for index in range(self._index + bool(self._text))]

    def refresh(self, study: Object, at_least: int = 0) -> None:
        """Catch up with other writers.

        A ledger that has lost a page, or is shorter than `at_least`, is dropped. The copy in the output replaces it.
        """
        in_step, self._stored = self._stored == self.state.length, None
        if not (in_step and self._catch_up(study)):
            self._load(study)
        if 0 < self.state.length < at_least:
            self._load(study, drop=True)
        self._stored = self.state.length

    def _catch_up(self, study: Object) -> bool:
        while page := self._api.get(CONFIG_MAP, study["metadata"]["namespace"], _page_name(study, self._index)):
            text = page.get("data", {}).get(_key(self._index), "")
            if not text.startswith(self._text):
                return False
            self.state.record(decode(text[len(self._text) :]))
            self._move_to(text, page["metadata"]["resourceVersion"])
            if len(text) < _FULL:
                return True
        return not self._text

    def _move_to(self, text: str, version: str | None) -> None:
        self._text, self._version = text, version
        if len(text) >= _FULL:
            self._index, self._text, self._version = self._index + 1, "", None

    def _load(self, study: Object, drop: bool = False) -> None:
        pages = _stored_pages(self._api, study)
        texts = None if drop else _texts(pages)
        for page in pages if texts is None else ():
            metadata = page["metadata"]
            self._api.delete(CONFIG_MAP, metadata["namespace"], metadata["name"], uid=metadata["uid"])
        versions = {page["metadata"]["name"]: page["metadata"]["resourceVersion"] for page in pages}
        self.state, self._index, self._text, self._version = LedgerState(), 0, "", None
        for text in texts or ():
            self.state.record(decode(text))
            self._move_to(text, versions.get(_page_name(study, self._index)))

    def store(self, blueprint: Blueprint, entries: Sequence[Entry]) -> None:
        """Append entries that `state` already has. It is a 409 if another writer came first."""
        rest = encode(entries).encode()
        while rest:
            cut = rest.rfind(b"\n", 0, _LARGEST_APPEND) + 1 or len(rest)
            text, rest = self._text + rest[:cut].decode(), rest[cut:]
            content = {"apiVersion": "v1", "kind": "ConfigMap", "data": {_key(self._index): text}}
            page = blueprint.adopt(content, _page_name(blueprint.owner, self._index), blueprint.selector(Role.LEDGER))
            if self._version:
                page["metadata"]["resourceVersion"] = self._version
            written = self._api.replace(page) if self._version else self._api.create(page)
            self._move_to(text, written["metadata"]["resourceVersion"])
        self._stored = self.state.length
