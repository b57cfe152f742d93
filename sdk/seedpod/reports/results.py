"""`seedpod.report`, and the object that it returns."""

import json
import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from seedpod.reports import tables
from seedpod.reports.commands import add_commands
from seedpod.reports.ranking import rank, verdict
from seedpod.reports.reading import read_output
from seedpod.reports.records import ConfigResult, RunResult, StudyInfo, runs_that_count
from seedpod.reports.words import counted, printable, spelt
from seedpod_core.errors import InputError
from seedpod_core.planner.configurations import ComparisonGroup
from seedpod_core.store import Location
from seedpod_core.writing import write_file

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

File = str | os.PathLike[str]
FigureKind = Literal["ranking", "curves", "time"]

_FIGURES: tuple[FigureKind, ...] = ("ranking", "curves", "time")


def _local(file: File) -> Path:
    if re.match(r"\w\w+:/", os.fspath(file)):
        raise InputError(f"{file}: a report is written to a file on this machine. Copy it from there.")
    return Path(file).expanduser()


@dataclass(frozen=True, repr=False)
class Results:
    """One or several studies, ranked. Each task has a ranking of its own, since their scores share no scale."""

    studies: list[StudyInfo]
    rankings: dict[ComparisonGroup, list[ConfigResult]]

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

    @property
    def status(self) -> str:
        """`running`, `complete`, or `failed` if a run failed that the search had not given up on."""
        if not all(study.finished for study in self.studies):
            return "running"
        return "failed" if any(run.phase == "failed" for run in runs_that_count(self.configs)) else "complete"

    @property
    def differences(self) -> dict[str, list[Any]]:
        """Each setting, version or piece of code in which the studies differ, with a value for each study."""
        keys = dict.fromkeys(key for study in self.studies for key in study.settings)
        values = {key: [study.settings.get(key) for study in self.studies] for key in keys}
        return {key: found for key, found in values.items() if any(value != found[0] for value in found)}

    @property
    def file_name(self) -> str:
        """A name for files about these results."""
        return re.sub(r"[^\w.-]+", "-", self.studies[0].name)[:100] if len(self.studies) == 1 else "comparison"

    def tally(self) -> str:
        """How many runs are in each phase."""
        counts: Counter[str] = Counter(run.phase for run in self.runs)
        counts += Counter(pending=sum(study.expected_runs for study in self.studies) - len(self.runs))
        return f"{counted(counts.total(), 'run')}: {', '.join(f'{n:,} {phase}' for phase, n in counts.items())}"

    def table(self) -> str:
        """The rankings as text, with what they do and do not show."""
        parts = [tables.ranking_text(ranked) for ranked in self.rankings.values()]
        if differences := self.differences:
            rows = [[key, *(spelt(value)[:60] for value in values)] for key, values in differences.items()]
            parts.append("\n".join(tables.aligned([["differences", *(study.name for study in self.studies)], *rows])))
        notes = [self.tally() + (". Not finished, so the order may change." if self.status == "running" else "")]
        notes += [printable(warning) for study in self.studies for warning in study.warnings]
        return "\n\n".join([*parts, "\n".join(notes)])

    def plain(self, curves: bool = True) -> dict[str, Any]:
        """Everything as camelCase JSON values."""
        return {
            "status": self.status,
            "studies": [{key: getattr(s, key) for key in ("name", "location", "finished")} for s in self.studies],
            "verdict": [sentence for ranked in self.rankings.values() for sentence in verdict(ranked)],
            "warnings": [warning for study in self.studies for warning in study.warnings],
            "configs": [tables.plain_config(config, curves) for config in self.configs],
            "differences": self.differences,
        }

    def frame(self) -> "pandas.DataFrame":
        """A row for each run."""
        import pandas

        return pandas.DataFrame(tables.run_rows(self.configs))

    def curves(self) -> "pandas.DataFrame":
        """A row for each evaluation of each run."""
        import pandas

        return pandas.DataFrame(tables.curve_rows(self.configs))

    def figure(self, kind: FigureKind = "curves", top: int = 8) -> "Figure":
        """The `ranking`, or `curves` against steps or `time`, of the `top` configurations. Each task gets a panel."""
        from seedpod.reports.matplotlib_figures import draw

        if kind not in _FIGURES:
            raise InputError(f"There is no figure {kind!r}. Choose from {', '.join(_FIGURES)}.")
        return draw(self.rankings, kind, top)

    def html(self, videos: bool = True) -> str:
        """One page that needs nothing else, not even a network."""
        from seedpod.reports.page import page

        return page(self, videos)

    def save(self, file: File) -> list[Path]:
        """Write by extension: .html, .json or .csv. A .pdf or .svg makes NAME-ranking, NAME-curves and NAME-time."""
        path = _local(file)
        match suffix := path.suffix.lower():
            case ".html" | ".htm":
                return [write_file(path, self.html().encode(errors="replace"))]
            case ".json":
                return [write_file(path, json.dumps(self.plain(), allow_nan=False).encode())]
            case ".csv":
                return [write_file(path, tables.csv_text(tables.run_rows(self.configs)).encode(errors="replace"))]
            case ".pdf" | ".svg":
                from seedpod.reports.matplotlib_figures import encoded

                names = {kind: path.with_stem(f"{path.stem}-{kind}") for kind in _FIGURES}
                return [write_file(name, encoded(self.figure(kind), suffix[1:])) for kind, name in names.items()]
        raise InputError(f"{path}: a report is written as .html, .json, .csv, .pdf or .svg.")

    def save_curves(self, file: File) -> Path:
        """Write each run's evaluations as CSV."""
        return write_file(_local(file), tables.csv_text(tables.curve_rows(self.configs)).encode(errors="replace"))

    def __repr__(self) -> str:
        return self.table()

    def _repr_html_(self) -> str:
        from seedpod.reports.page import fragment

        return fragment(self)


def report(*outputs: Location, to: File | None = None) -> Results:
    """Rank what is stored in one or more studies' outputs, finished or not, and write it to the file `to`."""
    if not outputs:
        raise InputError("Give the output of at least one study.")
    read = [read_output(output) for output in outputs]
    if len({study.location for study, _ in read}) < len(read):
        raise InputError("An output is given twice, which would compare a study with itself.")
    names = Counter(study.name for study, _ in read)
    for number, (study, configs) in enumerate(read, start=1):
        study.name += f"#{number}" if names[study.name] > 1 else ""
        for config in configs:
            config.study = study.name
            prefix = f"{study.name}/" if len(read) > 1 and study.name != config.name else ""
            config.label = prefix + config.name if config.parameters else study.name
    results = Results([study for study, _ in read], rank([config for _, configs in read for config in configs]))
    for ranked in results.rankings.values():
        add_commands(ranked)
    if to is not None:
        results.save(to)
    return results
