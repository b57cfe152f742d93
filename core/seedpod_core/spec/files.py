"""Studies and `train` blocks from files, and settings from the command line. Errors give the file and the line."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from seedpod_core.errors import InputError
from seedpod_core.spec.base import Model
from seedpod_core.spec.documents import Document, parse_documents, scalar
from seedpod_core.spec.field_errors import Fault, KeyPath, SpecError, listed, value_at
from seedpod_core.spec.presets import resolve
from seedpod_core.spec.settings import canonical_key
from seedpod_core.spec.study import StudyResource
from seedpod_core.spec.suggestions import closest
from seedpod_core.spec.text import read_text
from seedpod_core.spec.train import TrainSpec

File = str | os.PathLike[str]
StudySource = StudyResource | Mapping[str, Any] | File

_SERVER_METADATA = (
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generation",
    "managedFields",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
)
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_LEADING_KEY = re.compile(r"([A-Za-z][\w.]*)(?:\[\d+\])*: ")
_M = TypeVar("_M", bound=Model)
_log = logging.getLogger("seedpod")


class _TrainFile(Model):
    train: TrainSpec


def read_documents(path: File) -> list[Document]:
    """The documents of a YAML or JSON file. Each item of a List that kubectl printed counts as one."""
    documents = []
    for document in parse_documents(read_text(path), os.fspath(path)):
        if not isinstance(value := document.value, dict):
            raise InputError(f"{document.where(())}: expected keys and values, as in `kind: Study`. Is it YAML?")
        if value.get("kind") in ("List", "StudyList") and isinstance(items := value.get("items"), list):
            documents += [document.inside("items", i) for i, item in enumerate(items) if isinstance(item, dict)]
        else:
            documents.append(document)
    if not documents:
        raise InputError(f"{path}: the file is empty.")
    return documents


def load_studies(path: File, check: Callable[[StudyResource], object] | None = None) -> list[StudyResource]:
    """Every Study in the file. If `check` raises an InputError that starts with a key, that key's line is added."""
    return _studies(read_documents(path), check)


def load_study(path: File, check: Callable[[StudyResource], object] | None = None) -> StudyResource:
    """The one Study in the file."""
    return _only(load_studies(path, check), path)


def load_train_block(path: File, check: Callable[[TrainSpec], object] | None = None) -> dict[str, Any]:
    """What the file sets of a `train` block, in camelCase. It may hold `train:`, the block's own keys, or a Study."""
    document, *others = documents = read_documents(path)
    if others or document.value.keys() & {"apiVersion", "kind", "spec"}:
        spec = _only(_studies(documents, check and (lambda study: check(resolve(study.spec.train.given())))), path).spec
        if spec.search:
            _log.warning("Only the train block of %s is used. `seedpod run` runs its search.", path)
        return spec.train.given()
    train = _parsed(_TrainFile, document).train if "train" in document.value else _parsed(TrainSpec, document)
    with _located(document):
        resolved = resolve(train.given())
        if check:
            check(resolved)
    return train.given()


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` texts as settings by their dotted camelCase keys. Values are YAML, and the last of a key wins."""
    settings = {}
    for assignment in assignments:
        key, _, text = map(str.strip, assignment.partition("="))
        if not key or not text:
            raise InputError(f"--set {assignment}: write KEY=VALUE, as in --set ppo.learningRate=3e-4.")
        try:
            value = parse_documents(text, f"--set {key}")[0].value if text[0] in "[{'\"" else scalar(text)
        except ValueError as error:
            raise InputError(f"--set {key}: {error}") from None
        settings[canonical_key(key)] = value
    return settings


def _only(studies: list[StudyResource], path: File) -> StudyResource:
    if len(studies) > 1:
        names = ", ".join(study.metadata.name for study in studies)
        raise InputError(f"{path} holds {len(studies)} studies ({names}), but one is needed here. Split the file.")
    return studies[0]


def _studies(documents: list[Document], check: Callable[[StudyResource], object] | None) -> list[StudyResource]:
    studies: dict[tuple[str | None, str], StudyResource] = {}
    for document in filter(_is_study, documents):
        _drop_server_fields(document.value)
        study = _parsed(StudyResource, document)
        name = (study.metadata.namespace, study.metadata.name)
        if name in studies:
            raise InputError(f"{document.where(('metadata', 'name'))}: a second study is named {name[1]}. Rename one.")
        if check:
            with _located(document):
                check(study)
        studies[name] = study
    if not studies:
        raise InputError(f"{documents[0].source}: the file holds no `kind: Study`.")
    return list(studies.values())


def _is_study(document: Document) -> bool:
    kind = document.value.get("kind")
    if not isinstance(kind, str) or closest(kind, ["Study", "Studies"], cutoff=0.6):
        return True  # a misspelling is for validation to report
    _log.warning("%s: this %s is left out. Use kubectl apply for it.", document.where(("kind",)), kind)
    return False


def _drop_server_fields(resource: dict[str, Any]) -> None:
    resource.pop("status", None)
    if isinstance(metadata := resource.get("metadata"), dict):
        for key in _SERVER_METADATA:
            metadata.pop(key, None)
        if isinstance(annotations := metadata.get("annotations"), dict):
            annotations.pop(_LAST_APPLIED, None)
            if not annotations:
                del metadata["annotations"]


def _parsed(model: type[_M], document: Document) -> _M:
    with _located(document):
        try:
            return model.parse(document.value)
        except SpecError as error:
            # A block whose every line is commented out means the same as no block.
            empty = [fault.path for fault in error.faults if fault.empty_block and fault.path in document.lines]
            empty = [path for path in empty if isinstance(path[-1], str)]
            if not empty:
                raise
        for path in empty:
            del value_at(document.value, path[:-1])[path[-1]]
        return model.parse(document.value)


@contextmanager
def _located(document: Document) -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        places = {fault: _place(document, fault) for fault in error.faults}
        in_order = sorted(places, key=lambda fault: document.line(places[fault]))
        raise InputError(listed([f"{document.where(places[fault])}: {fault}" for fault in in_order])) from None
    except InputError as error:
        raise InputError(f"{document.where(_guess(document, str(error)))}: {error}") from None


def _place(document: Document, fault: Fault) -> KeyPath:
    """A fault that a check found has a path within the `train` block, and one of the whole file may have none."""
    if fault.path and fault.path[:1] in document.lines:
        return fault.path
    return _guess(document, str(fault))


def _guess(document: Document, message: str) -> KeyPath:
    """The path of the key that `message` starts with. Of several, one whose value it quotes."""
    if not (key := _LEADING_KEY.match(message)):
        return ()
    ending = f".{key[1]}".lower().replace("_", "")
    dotted = {path: "".join(f".{part}" for part in path if isinstance(part, str)) for path in document.lines}
    paths = [path for path, name in dotted.items() if name.lower().replace("_", "").endswith(ending)][:100]
    quoted = (path for path in paths if repr(value_at(document.value, path)) in message)
    return next(quoted, paths[0] if paths else ())
