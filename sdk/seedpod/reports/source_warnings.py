"""Warnings for runs that are ranked together, though they trained on different versions of the user's source."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from seedpod.reports.formatting import format_names
from seedpod.reports.records import ConfigResult, RunResult, StudyInfo
from seedpod_core.code.source_records import FileVersion, RunSource, read_run_source
from seedpod_core.store import Location, open_store
from seedpod_core.store.folder import FolderStore

_HASH_KEY = "provenance.sourceHash"
_REMOTE_READERS = 10
_MAX_NAMED = 10
_MAX_SENTENCES = 5

# The source of each run, or of each output, by its name.
Sources = dict[str, RunSource]


def add_source_warnings(outputs: Sequence[Location], loaded: Sequence[tuple[StudyInfo, list[ConfigResult]]]) -> None:
    """Add to each study's `run_warnings`. Those about a difference between outputs go to the last study.

    If the outputs are known to have the same source, its hash is taken out of their settings, so as not to differ.
    """
    all_sources: list[Sources] = []
    by_task: dict[str, Sources] = defaultdict(dict)
    for output, (study, configs) in zip(outputs, loaded, strict=True):
        sources = _read_sources(output, study, configs)
        all_sources.append(sources)
        sentences = _file_differences(sources) or _hash_differences(sources)
        if sentences:
            problem = f"The source changed during {study.name}, so its results mix versions and may not be comparable."
            study.run_warnings.append(" ".join([problem, *sentences]))
        for config in configs:
            of_output = by_task[config.comparison_group.task].setdefault(study.name, RunSource())
            for run in config.runs:
                of_output.files += sources.get(run.name, RunSource()).files

    if len(loaded) > 1 and _loaded_same_files(all_sources):
        for study, _ in loaded:
            study.settings.pop(_HASH_KEY, None)

    last_study = loaded[-1][0]
    for task, sources in by_task.items():
        if len(sources) > 1 and (sentences := _file_differences(sources, name_steps=False)):
            problem = f"The outputs trained {task} on different source, so their scores may not be comparable."
            last_study.run_warnings.append(" ".join([problem, *sentences]))


def _loaded_same_files(outputs: list[Sources]) -> bool:
    """Whether all loaded the same versions of the same files. The hash also covers line endings and unused files."""
    versions = []
    for sources in outputs:
        if not all(stored.has_files for source in sources.values() for stored in source.hashes):
            return False
        versions.append({(file.name, file.digest) for source in sources.values() for file in source.files})
    return bool(versions[0]) and all(other == versions[0] for other in versions)


def _read_sources(output: Location, study: StudyInfo, configs: list[ConfigResult]) -> Sources:
    names_code = any(":" in config.comparison_group.task for config in configs)
    if not names_code and _HASH_KEY not in study.settings:
        return {}
    files = open_store(output)

    def read(run: RunResult) -> RunSource:
        is_single_run = run.location == study.location
        return read_run_source(files if is_single_run else files.child(f"runs/{run.name}"))

    runs = [run for config in configs for run in config.runs]
    with ThreadPoolExecutor(1 if isinstance(files, FolderStore) else _REMOTE_READERS) as pool:
        return dict(zip((run.name for run in runs), pool.map(read, runs), strict=True))


def _file_differences(sources: Sources, name_steps: bool = True) -> list[str]:
    """A sentence for each set of files whose versions divide the runs in the same way."""
    # By file name, then by digest, then by run: where that run first loaded that version.
    uses: dict[str, dict[str, dict[str, FileVersion]]] = defaultdict(lambda: defaultdict(dict))
    for run, source in sources.items():
        for file in source.files:
            uses[file.name][file.digest].setdefault(run, file)

    names_by_division: dict[tuple[tuple[str, ...], ...], list[str]] = defaultdict(list)
    for name, versions in sorted(uses.items()):
        if len(versions) > 1:
            division = tuple(_run_labels(runs, name_steps) for runs in versions.values())
            names_by_division[division].append(name)

    sentences = []
    for division, names in list(names_by_division.items())[:_MAX_SENTENCES]:
        parts: list[str] = []
        for labels, runs in zip(division, uses[names[0]].values(), strict=True):
            copy = next((file.copy for file in runs.values() if file.copy), None)
            version = "another" if parts else "one version"
            parts.append(f"{version} in {format_names(labels, _MAX_NAMED)}" + (f" (kept at {copy})" if copy else ""))
        sentences.append(f"{format_names(names, _MAX_NAMED)}: {'; '.join(parts)}.")
    others = [name for names in list(names_by_division.values())[_MAX_SENTENCES:] for name in names]
    if others:
        sentences.append(f"Also changed: {format_names(others, _MAX_NAMED)}.")
    return sentences


def _run_labels(runs: dict[str, FileVersion], name_steps: bool) -> tuple[str, ...]:
    """The runs that used a version, each with the step at which it began to, unless that was its start."""
    return tuple(
        f"{run} from step {file.resumed_from:,}" if name_steps and file.resumed_from else run
        for run, file in runs.items()
    )


def _hash_differences(sources: Sources) -> list[str]:
    """For runs that stored one hash of their source, and nothing about single files."""
    hashes = {stored for source in sources.values() for stored in source.hashes}
    differing = {stored for stored in hashes if any(stored.shows_change_from(other) for other in hashes)}
    runs_by_digest: dict[str, dict[str, None]] = defaultdict(dict)
    for run, source in sources.items():
        for stored in source.hashes:
            if stored in differing:
                runs_by_digest[stored.digest][run] = None
    if not runs_by_digest:
        return []
    parts = [f"{digest[:8]} in {format_names(list(runs), _MAX_NAMED)}" for digest, runs in runs_by_digest.items()]
    return [f"Some runs have only a hash of it, so no file can be named: {'; '.join(parts)}."]
