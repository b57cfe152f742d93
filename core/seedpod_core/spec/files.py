"""Loads studies and `train` blocks from files, and settings from `--set`. Errors give the file and the line."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from seedpod_core.errors import InputError
from seedpod_core.spec.base import Model
from seedpod_core.spec.documents import Document, parse_documents, parse_scalar
from seedpod_core.spec.field_errors import FieldError, KeyPath, SpecError, join_messages, value_at
from seedpod_core.spec.overrides import with_overrides
from seedpod_core.spec.presets import resolve
from seedpod_core.spec.settings import canonical_key
from seedpod_core.spec.study import StudyResource
from seedpod_core.spec.suggestions import closest
from seedpod_core.spec.text import read_text
from seedpod_core.spec.train import TrainSpec

File = str | os.PathLike[str]
StudySource = StudyResource | Mapping[str, Any] | File

# What the API server adds, and so `kubectl get` prints.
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
_LEADING_KEY = re.compile(r"([A-Za-z][\w.]*)(?:\[\d+\])*[:,] ")
_MAX_CANDIDATES = 100
_ModelT = TypeVar("_ModelT", bound=Model)
_log = logging.getLogger("seedpod")


class _TrainFile(Model):
    """A file with `train:` as its only key."""

    train: TrainSpec


def read_documents(path: File) -> list[Document]:
    """The documents of a YAML or JSON file. Each item of a List that kubectl printed counts as one."""
    documents = []
    for document in parse_documents(read_text(path), os.fspath(path)):
        if not isinstance(document.value, dict):
            raise InputError(f"{document.location(())}: expected keys and values, as in `kind: Study`. Is it YAML?")
        items = document.value.get("items")
        if document.value.get("kind") in ("List", "StudyList") and isinstance(items, list):
            documents += [document.subdocument("items", i) for i, item in enumerate(items) if isinstance(item, dict)]
        else:
            documents.append(document)
    if not documents:
        raise InputError(f"{path}: the file is empty.")
    return documents


def load_studies(path: File, check: Callable[[StudyResource], object] | None = None) -> list[StudyResource]:
    """Every Study in the file. If `check` raises an InputError that starts with a key, that key's line is added."""
    return _parse_studies(read_documents(path), check)


def load_study(path: File, check: Callable[[StudyResource], object] | None = None) -> StudyResource:
    """The one Study in the file."""
    return _single_study(load_studies(path, check), path)


def load_changed_study(
    study: StudySource, settings: Mapping[str, Any] | None, check: Callable[[StudyResource], object]
) -> StudyResource:
    """The study in a file, a mapping or a resource, with `settings` on top, and checked.

    With `settings`, an error of `check` gets no line, since the file may not be its cause.
    """
    if isinstance(study, Mapping):
        study = StudyResource.parse(study)
    elif not isinstance(study, StudyResource):
        if not settings:
            return load_study(study, check)
        study = load_study(study)
    changed = with_overrides(study, settings)
    check(changed)
    return changed


def load_train_block(path: File, check: Callable[[TrainSpec], object] | None = None) -> dict[str, Any]:
    """What the file sets of a `train` block, in camelCase. It may hold `train:`, the block's own keys, or a Study."""
    documents = read_documents(path)
    document = documents[0]
    if len(documents) > 1 or document.value.keys() & {"apiVersion", "kind", "spec"}:
        return _train_block_of_study(documents, path, check)
    train = _parse(_TrainFile, document).train if "train" in document.value else _parse(TrainSpec, document)
    with _errors_with_lines(document):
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
            if text.startswith(("[", "{", "'", '"')):
                value = parse_documents(text, f"--set {key}")[0].value
            else:  # one value, even if it holds ": " or " #"
                value = parse_scalar(text)
        except ValueError as error:
            raise InputError(f"--set {key}: {error}") from None
        settings[canonical_key(key)] = value
    return settings


def _train_block_of_study(
    documents: list[Document], path: File, check: Callable[[TrainSpec], object] | None
) -> dict[str, Any]:
    def check_study(study: StudyResource) -> None:
        if check:
            check(resolve(study.spec.train.given()))

    study = _single_study(_parse_studies(documents, check_study), path)
    if study.spec.search:
        _log.warning("Only the train block of %s is used. `seedpod run` runs its search.", path)
    return study.spec.train.given()


def _single_study(studies: list[StudyResource], path: File) -> StudyResource:
    if len(studies) > 1:
        names = ", ".join(study.metadata.name for study in studies)
        raise InputError(f"{path} holds {len(studies)} studies ({names}), but one is needed here. Split the file.")
    return studies[0]


def _parse_studies(documents: list[Document], check: Callable[[StudyResource], object] | None) -> list[StudyResource]:
    studies: dict[tuple[str | None, str], StudyResource] = {}
    for document in filter(_is_study, documents):
        _drop_server_fields(document.value)
        study = _parse(StudyResource, document)
        identity = (study.metadata.namespace, study.metadata.name)
        if identity in studies:
            location = document.location(("metadata", "name"))
            raise InputError(f"{location}: a second study is named {study.metadata.name}. Rename one.")
        if check:
            with _errors_with_lines(document):
                check(study)
        studies[identity] = study
    if not studies:
        raise InputError(f"{documents[0].source}: the file holds no `kind: Study`.")
    return list(studies.values())


def _is_study(document: Document) -> bool:
    """Whether the document is meant as a Study. Warns about one of another kind."""
    kind = document.value.get("kind")
    if not isinstance(kind, str) or closest(kind, ["Study", "Studies"], cutoff=0.6):
        return True  # a misspelling is for validation to report
    _log.warning("%s: this %s is left out. Use kubectl apply for it.", document.location(("kind",)), kind)
    return False


def _drop_server_fields(resource: dict[str, Any]) -> None:
    resource.pop("status", None)
    metadata = resource.get("metadata")
    if not isinstance(metadata, dict):
        return
    for key in _SERVER_METADATA:
        metadata.pop(key, None)
    annotations = metadata.get("annotations")
    if isinstance(annotations, dict):
        annotations.pop(_LAST_APPLIED, None)
        if not annotations:
            del metadata["annotations"]


def _parse(model: type[_ModelT], document: Document) -> _ModelT:
    """Validate the document. A block whose every line is commented out means the same as no block."""
    with _errors_with_lines(document):
        try:
            return model.parse(document.value)
        except SpecError as error:
            empty_blocks = [each.path for each in error.field_errors if _is_empty_block(document, each)]
            if not empty_blocks:
                raise
        for path in empty_blocks:
            parent = value_at(document.value, path[:-1])
            del parent[path[-1]]
        return model.parse(document.value)


def _is_empty_block(document: Document, error: FieldError) -> bool:
    """Whether the error is about a key with nothing under it. An empty list item is a real mistake."""
    return error.empty_block and error.path in document.lines and isinstance(error.path[-1], str)


@contextmanager
def _errors_with_lines(document: Document) -> Iterator[None]:
    """Put the file and line in front of each input error that is raised inside."""
    try:
        yield
    except SpecError as error:
        paths = {each: _path_in_document(document, each) for each in error.field_errors}
        by_line = sorted(paths, key=lambda each: document.line(paths[each]))
        messages = [f"{document.location(paths[each])}: {each}" for each in by_line]
        raise InputError(join_messages(messages)) from None
    except InputError as error:
        path = _path_named_in_message(document, str(error))
        raise InputError(f"{document.location(path)}: {error}") from None


def _path_in_document(document: Document, error: FieldError) -> KeyPath:
    if error.path and error.path[:1] in document.lines:
        return error.path
    # The paths of a `check` start at the `train` block, and an error about the whole file has none.
    return _path_named_in_message(document, str(error))


def _path_named_in_message(document: Document, message: str) -> KeyPath:
    """The path of the key that `message` starts with. Of several such keys, the one whose value it quotes."""
    match = _LEADING_KEY.match(message)
    if not match:
        return ()
    ending = _comparable_key((match[1],))
    candidates = [path for path in document.lines if _comparable_key(path).endswith(ending)]
    for path in candidates[:_MAX_CANDIDATES]:
        if repr(value_at(document.value, path)) in message:
            return path
    return candidates[0] if candidates else ()


def _comparable_key(path: KeyPath) -> str:
    """The path with a dot before each key and no list positions, the same for camelCase and snake_case."""
    dotted = "".join(f".{part}" for part in path if isinstance(part, str))
    return dotted.lower().replace("_", "")
