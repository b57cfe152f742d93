"""`seedpod.report`, and the object that it returns."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from seedpod.reports import serialization, tables
from seedpod.reports.across_tasks import AcrossTasks, Scale, checked_scales, compare_across_tasks
from seedpod.reports.commands import train_command, train_file
from seedpod.reports.formatting import counted, printable
from seedpod.reports.learning_notes import learning_notes
from seedpod.reports.pooling import pool_single_runs
from seedpod.reports.ranking import rank
from seedpod.reports.reading import read_output
from seedpod.reports.records import ConfigResult, RunResult, StudyInfo, required_runs
from seedpod.reports.scoring_environment import environment_warnings
from seedpod.reports.settings import spelled_out
from seedpod.reports.source_warnings import add_source_warnings
from seedpod.reports.stored_metrics import rank_by
from seedpod.reports.verdict import verdict
from seedpod_core.errors import InputError
from seedpod_core.planner.configurations import ComparisonGroup
from seedpod_core.spec.algorithms import BUILT_IN_ALGORITHMS, DEFAULT_ALGORITHM
from seedpod_core.store import Location
from seedpod_core.writing import write_file

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

File = str | os.PathLike[str]
FigureKind = Literal["ranking", "curves", "time", "tasks"]

_FIGURE_KINDS: tuple[FigureKind, ...] = ("ranking", "curves", "time", "tasks")


def local_path(file: File) -> Path:
    """The path of a file to write, or an InputError for a URL."""
    if re.match(r"\w\w+:/", os.fspath(file)):
        raise InputError(f"{file}: a report is written to a file on this machine. Copy it from there.")
    return Path(file).expanduser()


def write_csv(path: Path, rows: Iterable[dict[str, Any]]) -> Path:
    return write_file(path, serialization.csv_text(rows).encode(errors="replace"))


def write_json(path: Path, data: dict[str, Any], about: "Results") -> Path:
    """An output keeps its records as JSON too, so there only an earlier file of this kind may be replaced."""
    folders = [study.location for study in about.studies]
    folders += [run.location for run in about.runs if not run.location.startswith(f"{folders[0]}/")]
    is_in_output = any(path.resolve().is_relative_to(Path(folder).resolve()) for folder in folders)
    if is_in_output and path.is_file() and not path.read_bytes().startswith(b'{"status":'):
        raise InputError(f"{path} is part of the output, and is not a report. Choose another name.")
    return write_file(path, json.dumps(data, allow_nan=False).encode())


def _could_set(study: StudyInfo, key: str) -> bool:
    """False for a setting of a built-in algorithm that the study does not use. `algorithm` shows that difference."""
    block = key.partition(".")[0]
    return block not in BUILT_IN_ALGORITHMS or any(own.partition(".")[0] == block for own in study.settings)


@dataclass(frozen=True, repr=False)
class Results:
    """One or several studies, ranked. Each task has a ranking of its own, since their scores share no scale."""

    studies: list[StudyInfo]
    rankings: dict[ComparisonGroup, list[ConfigResult]]
    _scales: dict[str, Scale] = field(default_factory=dict)

    @property
    def configs(self) -> list[ConfigResult]:
        """Every configuration, task by task, best first."""
        return [config for ranked in self.rankings.values() for config in ranked]

    @property
    def runs(self) -> list[RunResult]:
        """Every run, whatever became of it."""
        return [run for config in self.configs for run in config.runs]

    @property
    def best(self) -> ConfigResult | None:
        """The best configuration of the first task that has a score."""
        return next((config for config in self.configs if config.scores), None)

    @property
    def best_run(self) -> RunResult | None:
        """The best seed of `best`. Its `location` is what `load_policy` and `evaluate` take."""
        return self.best.best_run if self.best else None

    @cached_property
    def across_tasks(self) -> AcrossTasks | None:
        """With several tasks, the normalised IQM and performance profile of each choice of settings over them all."""
        return compare_across_tasks(list(self.rankings.values()), self._scales)

    @property
    def status(self) -> str:
        """`running`, `complete`, or `failed` if a run failed that the search had not given up on."""
        if not all(study.finished for study in self.studies):
            return "running"
        return "failed" if any(run.phase == "failed" for run in required_runs(self.configs)) else "complete"

    @property
    def warnings(self) -> list[str]:
        """What a reader must know before trusting the rankings, a sentence or two for each."""
        warnings = [warning for study in self.studies for warning in study.warnings]
        warnings += [warning for ranked in self.rankings.values() for warning in environment_warnings(ranked)]
        return list(dict.fromkeys(warnings))

    @property
    def differences(self) -> dict[str, list[Any]]:
        """Each setting, version or piece of code in which the studies differ, with a value for each study."""
        keys = dict.fromkeys(key for study in self.studies for key in study.settings)
        differences = {}
        for key in keys:
            values = [study.settings.get(key) for study in self.studies]
            compared = [study.settings.get(key) for study in self.studies if _could_set(study, key)]
            if any(value != compared[0] for value in compared):
                differences[key] = values
        return differences

    @property
    def file_name(self) -> str:
        """A name for files about these results."""
        if len(self.studies) != 1:
            return "comparison"
        return re.sub(r"[^\w.-]+", "-", self.studies[0].name)[:100]

    def tally(self) -> str:
        """How many runs are in each phase."""
        counts: Counter[str] = Counter(run.phase for run in self.runs)
        not_yet_planned = sum(study.expected_runs for study in self.studies) - len(self.runs)
        counts += Counter(pending=not_yet_planned)
        phases = ", ".join(f"{count:,} {phase}" for phase, count in counts.items())
        return f"{counted(counts.total(), 'run')}: {phases}"

    def table(self) -> str:
        """The rankings as text, with what they do and do not show."""
        parts = [tables.ranking_table(ranked) for ranked in self.rankings.values()]
        if self.across_tasks:
            parts.append(tables.across_tasks_table(self.across_tasks))
        if self.differences:
            parts.append(tables.differences_table(self.studies, self.differences))
        progress = self.tally()
        if self.status == "running":
            progress += ". Not finished, so the order may change."
        warnings = [printable(warning) for warning in self.warnings]
        parts.append("\n".join([progress, *warnings]))
        return "\n\n".join(parts)

    def plain(self, curves: bool = True) -> dict[str, Any]:
        """Everything as camelCase JSON values."""
        return {
            "status": self.status,
            "studies": [
                {"name": study.name, "location": study.location, "finished": study.finished} for study in self.studies
            ],
            "verdict": [sentence for ranked in self.rankings.values() for sentence in verdict(ranked)],
            "notes": [note for ranked in self.rankings.values() for note in learning_notes(ranked)],
            "warnings": self.warnings,
            "configs": [serialization.plain_config(config, curves) for config in self.configs],
            "differences": self.differences,
            "acrossTasks": self.across_tasks.plain(profiles=curves) if self.across_tasks else None,
        }

    def frame(self) -> "pandas.DataFrame":
        """A row for each run. `step` is where its `score` was taken, so it joins with `curves()` and `metrics()`."""
        import pandas

        return pandas.DataFrame(serialization.run_rows(self.configs))

    def curves(self) -> "pandas.DataFrame":
        """A row for each evaluation of each run."""
        import pandas

        return pandas.DataFrame(serialization.curve_rows(self.configs))

    def metrics(self) -> "pandas.DataFrame":
        """A row for each run and step, and a column for every stored metric. It reads the outputs again."""
        import pandas

        frames = [pandas.DataFrame(rows) for rows in serialization.metric_rows(self.configs) if rows]
        if not frames:
            return pandas.DataFrame(columns=["study", "configuration", "task", "run", "seed", "fresh", "step"])
        return pandas.concat(frames, ignore_index=True).infer_objects()

    def figure(self, kind: FigureKind = "curves", top: int = 8) -> "Figure":
        """The `ranking`, or `curves` against steps or `time`, of the `top` configurations. Each task gets a panel.

        `tasks` has the normalised IQM and the performance profile over all tasks.
        """
        from seedpod.reports.matplotlib_figures import draw_across_tasks, draw_figure

        if kind not in _FIGURE_KINDS:
            raise InputError(f"There is no figure {kind!r}. Choose from {', '.join(_FIGURE_KINDS)}.")
        if kind != "tasks":
            return draw_figure(self.rankings, kind, top)
        if self.across_tasks is None:
            raise InputError("The figure 'tasks' needs settings that have finished on each of several tasks.")
        return draw_across_tasks(self.across_tasks, top)

    def html(self, videos: bool = True) -> str:
        """One page that needs nothing else, not even a network."""
        from seedpod.reports.page import render_page

        return render_page(
            list(self.rankings.values()),
            studies=self.studies,
            status=self.status,
            run_counts=self.tally(),
            warnings=self.warnings,
            differences=self.differences,
            across_tasks=self.across_tasks,
            with_videos=videos,
        )

    def save(self, file: File) -> list[Path]:
        """Write by extension: .html, .json or .csv, or .yaml for the settings that train the best run again.

        A .pdf or .svg makes NAME-ranking, NAME-curves and NAME-time, and with several tasks, NAME-tasks.
        """
        path = local_path(file)
        match path.suffix.lower():
            case ".html" | ".htm":
                return [write_file(path, self.html().encode(errors="replace"))]
            case ".json":
                return [write_json(path, self.plain(), about=self)]
            case ".csv":
                return [write_csv(path, serialization.run_rows(self.configs))]
            case ".yaml" | ".yml":
                return [self._save_train_file(path)]
            case ".pdf" | ".svg":
                return self._save_figures(path)
        raise InputError(f"{path}: a report is written as .html, .json, .csv, .yaml, .pdf or .svg.")

    def _save_train_file(self, path: Path) -> Path:
        """A YAML file may well be the user's study, so only an earlier file of this kind is replaced."""
        text = train_file(sole_winner(self))
        if path.is_file() and not path.read_bytes().startswith(text.partition("\n")[0].encode()):
            raise InputError(f"{path} exists, and was not written by a report. Choose another name.")
        return write_file(path, text.encode())

    def _save_figures(self, path: Path) -> list[Path]:
        from seedpod.reports.matplotlib_figures import figure_bytes

        extension = path.suffix.lower().removeprefix(".")
        written = []
        for kind in _FIGURE_KINDS:
            if kind == "tasks" and self.across_tasks is None:
                continue
            contents = figure_bytes(self.figure(kind), extension)
            written.append(write_file(path.with_stem(f"{path.stem}-{kind}"), contents))
        return written

    def save_curves(self, file: File) -> Path:
        """Write each run's evaluations as CSV."""
        return write_csv(local_path(file), serialization.curve_rows(self.configs))

    def save_metrics(self, file: File) -> Path:
        """Write `metrics()` as CSV."""
        return write_csv(local_path(file), chain.from_iterable(serialization.metric_rows(self.configs)))

    def __repr__(self) -> str:
        return self.table()

    def _repr_html_(self) -> str:
        from seedpod.reports.page import render_for_notebook

        return render_for_notebook(list(self.rankings.values()), self.across_tasks, self.tally(), self.warnings)


def sole_winner(results: Results) -> ConfigResult:
    """The best configuration, or an InputError if there is none, or one for each of several tasks."""
    winners = [ranked[0] for ranked in results.rankings.values() if ranked[0].scores]
    if not winners:
        raise InputError(f"No run of {results.studies[0].location} has a score yet, so none is the best.")
    if len(winners) > 1:
        runs = ", ".join(config.best_run.location for config in winners if config.best_run)
        raise InputError(f"Each task has a best run of its own. Give one of them: {printable(runs)}.")
    return winners[0]


def _number_namesakes(studies: list[StudyInfo]) -> None:
    """Tell studies of the same name apart by their position: `swing#1`, `swing#2`."""
    name_counts = Counter(study.name for study in studies)
    for position, study in enumerate(studies, start=1):
        if name_counts[study.name] > 1:
            study.name += f"#{position}"


def _config_label(config: ConfigResult, several_studies: bool) -> str:
    if not config.parameters:  # nothing was searched, so it is its study's only configuration
        return config.study
    if several_studies and config.study != config.name:
        return f"{config.study}/{config.name}"
    return config.name


def _read_outputs(outputs: Sequence[Location]) -> tuple[list[StudyInfo], list[ConfigResult]]:
    if not outputs:
        raise InputError("Give the output of at least one study.")
    loaded = [read_output(output) for output in outputs]
    if len({study.location for study, _ in loaded}) < len(loaded):
        raise InputError("An output is given twice, which would compare a study with itself.")
    _number_namesakes([study for study, _ in loaded])
    add_source_warnings(outputs, loaded)
    loaded = pool_single_runs(loaded)
    studies = [study for study, _ in loaded]
    _number_namesakes(studies)  # a pool has a new name
    for study, configs in loaded:
        study.settings.setdefault("algorithm", DEFAULT_ALGORITHM)  # a stored block leaves the default out
        for config in configs:
            config.study = study.name
            config.label = _config_label(config, several_studies=len(studies) > 1)
            config.settings = spelled_out(config.train)
    return studies, [config for _, configs in loaded for config in configs]


def report(
    *outputs: Location,
    to: File | None = None,
    objective: str | None = None,
    goal: str | None = None,
    normalize: Mapping[str, Sequence[float]] | None = None,
) -> Results:
    """Rank what is stored in one or more studies' outputs or runs, finished or not, and write it to the file `to`.

    `objective` names a stored metric to rank by in place of the score, and `goal` is `maximize` or `minimize`.
    `normalize` maps each of several tasks to the two scores that count as 0 and as 1.
    """
    if goal is not None and objective is None:
        raise InputError("--goal: it says which way to rank --objective. Give that too.")
    studies, configs = _read_outputs(outputs)
    if objective is not None:
        studies[-1].run_warnings += rank_by(configs, objective, goal)
    rankings = rank(configs)
    for config in configs:
        config.command = train_command(config)
    results = Results(studies, rankings, checked_scales(normalize or {}, list(rankings.values())))
    if to is not None:
        results.save(to)
    return results
