"""A study's ledger in the cluster, as pages in ConfigMaps that the Study owns.

Whether a page is full follows from its text alone, so every writer appends at the same place, and the API server lets
only one of them succeed. That, with fixed names for workloads, is why two operators need no leader election.
"""

from collections.abc import Sequence

from seedpod_core.errors import InputError
from seedpod_core.planner import Entry, LedgerState, decode, encode
from seedpod_core.planner.consistency import record_checked
from seedpod_operator.builders import names
from seedpod_operator.builders.names import Role
from seedpod_operator.builders.owner import Owner
from seedpod_operator.kube.api import Api
from seedpod_operator.kube.kinds import CONFIG_MAP
from seedpod_operator.kube.objects import Object

_FULL_PAGE = 32_000  # characters; each append writes its page again, so pages stay small
_LARGEST_APPEND = 800_000  # bytes; a ConfigMap holds 1 MiB


class DamagedLedgerError(InputError):
    """A page has a line that is cut, lost or doubled. It is left as it is, since the output's copy may be behind."""


def read_entries(api: Api, study: Object) -> list[Entry]:
    """The whole ledger of a Study. It counts as empty if a page is missing."""
    owner = Owner(study)
    state = LedgerState()
    entries = []
    for index, text in enumerate(_page_texts(_list_pages(api, owner)) or []):
        entries += _record_page(state, text, _page_name(owner, index))
    return entries


def _record_page(state: LedgerState, text: str, name: str) -> list[Entry]:
    """Apply the entries of the page `name`, and return them."""
    try:
        entries = decode(text)
        record_checked(state, entries)
    except InputError as error:
        raise DamagedLedgerError(
            f"The ConfigMap {name} is damaged. {error} Correct it, or delete it: the study then goes on from the copy "
            "of the ledger in its output."
        ) from None
    return entries


def _page_name(study: Owner, index: int) -> str:
    return study.child_name(f"ledger-page-{index}")


def _file_name(index: int) -> str:
    """The key of a page's text in its ConfigMap, and so its file's name in a pod."""
    return f"{index:05d}.jsonl"


def _list_pages(api: Api, study: Owner) -> list[Object]:
    return api.list(CONFIG_MAP, study.namespace, {names.OWNER: study.uid, names.ROLE: Role.LEDGER})


def _page_texts(pages: list[Object]) -> list[str] | None:
    """The text of each page in order, or None if one is missing."""
    texts: dict[str, str] = {}
    for page in pages:
        texts |= page.get("data", {})
    files = [_file_name(index) for index in range(len(pages))]
    if texts.keys() != set(files):
        return None
    return [texts[file] for file in files]


class ConfigMapLedger:
    """One study's ledger, kept in memory between passes. `state` is what its entries add up to.

    A pass adds entries to `state` and then calls `append`. If it fails in between, the next `refresh` starts afresh.
    """

    def __init__(self, api: Api) -> None:
        self.state = LedgerState()
        self._api = api
        self._stored_length: int | None = None  # how many entries of `state` are in ConfigMaps; None if unknown
        # The open page, which takes the next entries. It has no version until its ConfigMap exists.
        self._page_index = 0
        self._page_text = ""
        self._page_version: str | None = None

    @property
    def is_empty(self) -> bool:
        return not self.state.entry_count

    def page_names(self, study: Owner) -> list[str]:
        """The names of the ConfigMaps that exist."""
        count = self._page_index + 1 if self._page_text else self._page_index
        return [_page_name(study, index) for index in range(count)]

    def refresh(self, study: Owner, at_least: int = 0) -> None:
        """Catch up with other writers.

        A ledger that has lost a page, or is shorter than `at_least`, is deleted. The copy in the output replaces it.
        A damaged page raises a DamagedLedgerError.
        """
        was_all_stored = self._stored_length == self.state.entry_count
        self._stored_length = None
        if not (was_all_stored and self._read_new_entries(study)):
            self._read_all(study)
        if 0 < self.state.entry_count < at_least:
            self._delete(_list_pages(self._api, study))
            self._clear()
        self._stored_length = self.state.entry_count

    def append(self, study: Owner, entries: Sequence[Entry]) -> None:
        """Store entries that `state` already has. It is a 409 if another writer came first."""
        remaining = encode(entries).encode()
        while remaining:
            last_newline = remaining.rfind(b"\n", 0, _LARGEST_APPEND)
            size = last_newline + 1 if last_newline >= 0 else len(remaining)
            # An editor may have dropped the page's last line break.
            line_break = "\n" if self._page_text and not self._page_text.endswith("\n") else ""
            self._write_open_page(study, self._page_text + line_break + remaining[:size].decode())
            remaining = remaining[size:]
        self._stored_length = self.state.entry_count

    def _write_open_page(self, study: Owner, text: str) -> None:
        content = {"apiVersion": "v1", "kind": "ConfigMap", "data": {_file_name(self._page_index): text}}
        page = study.adopt(content, _page_name(study, self._page_index), study.labels(Role.LEDGER))
        if self._page_version:
            page["metadata"]["resourceVersion"] = self._page_version
            written = self._api.replace(page)
        else:
            written = self._api.create(page)
        self._set_open_page(text, written["metadata"]["resourceVersion"])

    def _read_new_entries(self, study: Owner) -> bool:
        """Read on from the open page. False if that has lost text, is damaged or is gone."""
        while page := self._api.get(CONFIG_MAP, study.namespace, _page_name(study, self._page_index)):
            text = page.get("data", {}).get(_file_name(self._page_index), "")
            if not text.startswith(self._page_text):
                return False
            try:
                record_checked(self.state, decode(text.removeprefix(self._page_text)))
            except InputError:
                return False
            self._set_open_page(text, page["metadata"]["resourceVersion"])
            if len(text) < _FULL_PAGE:
                return True
        return not self._page_text

    def _read_all(self, study: Owner) -> None:
        pages = _list_pages(self._api, study)
        texts = _page_texts(pages)
        if texts is None:
            self._delete(pages)
        self._clear()
        versions = {page["metadata"]["name"]: page["metadata"]["resourceVersion"] for page in pages}
        for text in texts or []:
            _record_page(self.state, text, _page_name(study, self._page_index))
            self._set_open_page(text, versions.get(_page_name(study, self._page_index)))

    def _set_open_page(self, text: str, version: str | None) -> None:
        """Note what the open page holds. If that fills it, the next page opens."""
        if len(text) < _FULL_PAGE:
            self._page_text = text
            self._page_version = version
        else:
            self._page_index += 1
            self._page_text = ""
            self._page_version = None

    def _delete(self, pages: list[Object]) -> None:
        for page in pages:
            metadata = page["metadata"]
            self._api.delete(CONFIG_MAP, metadata["namespace"], metadata["name"], uid=metadata["uid"])

    def _clear(self) -> None:
        self.state = LedgerState()
        self._page_index = 0
        self._page_text = ""
        self._page_version = None
