"""What `seedpod.evaluate` returns for a study: a table, frames, a figure and files."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seedpod.reports import ConfigResult, Results, serialization, tables
from seedpod.reports.formatting import format_names, format_setting, printable
from seedpod.reports.results import File, local_path, write_csv, write_json
from seedpod.reports.verdict import verdict
from seedpod.runs import Evaluation
from seedpod_core.errors import InputError
from seedpod_core.writing import write_file

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

_FIGURE_FORMATS = (".pdf", ".svg", ".png")


def describe_settings(settings: Mapping[str, Any]) -> str:
    """Such as `g=5, mass=2`, by the keys' last parts where those differ."""
    headings = tables.key_headings(list(settings))
    return ", ".join(f"{headings[key]}={format_setting(value)}" for key, value in settings.items())


def checked_path(file: File) -> Path:
    """The path of a file that `StudyEvaluation.save` can write."""
    path = local_path(file)
    if path.suffix.lower() not in (".json", ".csv", *_FIGURE_FORMATS):
        raise InputError(f"{path}: an evaluation is written as .json, .csv, .pdf, .svg or .png.")
    return path


@dataclass(frozen=True)
class Condition:
    """The study under one combination of the swept settings."""

    settings: dict[str, Any]
    results: Results = field(repr=False)
    """The configurations, ranked by their scores there."""
    evaluations: dict[str, Evaluation] = field(repr=False)
    """By the run's name."""
    errors: dict[str, str]
    """Why a run could not be played, by its name. It counts as a failed seed."""

    def config(self, name: str) -> ConfigResult:
        """The configuration of that name."""
        return next(config for config in self.results.configs if config.name == name)


@dataclass(frozen=True, repr=False)
class StudyEvaluation:
    """Every seed of a study, scored again. There is a condition for each combination of swept values, or just one."""

    trained: Results
    """The study's own report."""
    settings: dict[str, Any]
    """The changes that hold in every condition."""
    conditions: list[Condition]
    checkpoint: str | int
    seed: int | None

    @property
    def warnings(self) -> list[str]:
        """Those of the study's report, and the runs that could not be played."""
        warnings = list(self.trained.warnings)
        if self.checkpoint == "best":
            warnings.append("Each run's best checkpoint was chosen by its score, so these scores may be too high.")
        for condition in self.conditions:
            runs_by_error: dict[str, list[str]] = {}
            for run, error in condition.errors.items():
                runs_by_error.setdefault(error, []).append(run)
            where = f" with {describe_settings(condition.settings)}" if condition.settings else ""
            warnings += [f"{format_names(names)} failed{where}: {error}" for error, names in runs_by_error.items()]
        return warnings

    def _sweeps(self) -> list[list[list[ConfigResult]]]:
        """For each task, for each of its configurations in the study's order, the result in each condition."""
        return [
            [[condition.config(config.name) for condition in self.conditions] for config in ranked]
            for ranked in self.trained.rankings.values()
        ]

    def _swept(self) -> list[dict[str, Any]]:
        return [condition.settings for condition in self.conditions]

    def _verdicts(self) -> list[str]:
        return [
            f"{describe_settings(condition.settings)}: {' '.join(verdict(ranked))}"
            for condition in self.conditions
            for ranked in condition.results.rankings.values()
            if len(ranked) > 1
        ]

    def table(self) -> str:
        """The scores as text. A sweep has a row for each configuration and condition."""
        parts = [printable(f"With {describe_settings(self.settings)}")] if self.settings else []
        if self.conditions[0].settings:
            parts += [tables.sweep_table(sweeps, self._swept()) for sweeps in self._sweeps()]
            parts.append("\n".join(map(printable, self._verdicts())))
        else:
            parts += map(tables.ranking_table, self.conditions[0].results.rankings.values())
        parts.append("\n".join(map(printable, self.warnings)))
        return "\n\n".join(filter(None, parts))

    def plain(self) -> dict[str, Any]:
        """Everything as camelCase JSON values, down to each episode's `info`."""
        return {
            "status": "failed" if any(condition.errors for condition in self.conditions) else "complete",
            "study": self.trained.studies[0].location,
            "checkpoint": self.checkpoint,
            "seed": self.seed,
            "settings": self.settings,
            "warnings": self.warnings,
            "conditions": [_plain_condition(condition) for condition in self.conditions],
        }

    def _changed_columns(self, condition: Condition, taken: Mapping[str, Any]) -> dict[str, Any]:
        """A setting that also has a column for its value in training is `eval/KEY`."""
        return {
            f"eval/{key}" if key in taken else key: format_setting(value) if isinstance(value, list | dict) else value
            for key, value in (self.settings | condition.settings).items()
        }

    def _run_rows(self) -> Iterator[dict[str, Any]]:
        for condition in self.conditions:
            for row in serialization.run_rows(condition.results.configs):
                evaluation = condition.evaluations.get(row["run"])
                numbers = _numbers(evaluation.mean, evaluation.info) if evaluation else {}
                yield row | self._changed_columns(condition, row) | numbers

    def _episode_rows(self) -> Iterator[dict[str, Any]]:
        keys = serialization.column_keys(self.trained.configs)
        runs = [(config, run) for config in self.trained.configs for run in config.runs]
        for condition in self.conditions:
            for config, run in runs:
                if evaluation := condition.evaluations.get(run.name):
                    columns = serialization.identifying_columns(config, run, keys)
                    columns |= self._changed_columns(condition, columns) | {"step": evaluation.step}
                    for episode in evaluation.episodes:
                        own = {"episodeSeed": episode["seed"], "length": episode["length"]}
                        yield columns | own | _numbers(episode["return"], episode["info"])

    def frame(self) -> "pandas.DataFrame":
        """A row for each run and condition: those of `Results.frame()`, with the settings and the means of `info`."""
        import pandas

        return pandas.DataFrame(self._run_rows())

    def episodes(self) -> "pandas.DataFrame":
        """A row for each episode, with its `info`."""
        import pandas

        return pandas.DataFrame(self._episode_rows())

    def figure(self, top: int = 8) -> "Figure":
        """The score against the swept values, for the study's `top` configurations. Without a sweep, the ranking."""
        from seedpod.reports.matplotlib_figures import draw_sweeps

        if not self.conditions[0].settings:
            return self.conditions[0].results.figure("ranking", top)
        return draw_sweeps(self._sweeps(), self._swept(), top)

    def save(self, file: File) -> Path:
        """Write by extension: `plain()` as .json, `frame()` as .csv, or `figure()` as .pdf, .svg or .png."""
        path = checked_path(file)
        suffix = path.suffix.lower()
        if suffix == ".json":
            return write_json(path, self.plain(), about=self.trained)
        if suffix == ".csv":
            return write_csv(path, self._run_rows())
        from seedpod.reports.matplotlib_figures import figure_bytes

        return write_file(path, figure_bytes(self.figure(), suffix.removeprefix(".")))

    def __repr__(self) -> str:
        return self.table()


def _numbers(total_reward: float, info: Mapping[str, Any]) -> dict[str, Any]:
    return {"return": total_reward} | {f"info/{key}": value for key, value in info.items()}


def _plain_condition(condition: Condition) -> dict[str, Any]:
    configs = []
    for config in condition.results.configs:
        plain = serialization.plain_config(config, with_curves=False)
        del plain["command"]
        for run in plain["runs"]:
            evaluation = condition.evaluations.get(run["name"])
            run["evaluation"] = asdict(evaluation) if evaluation else None
        configs.append(plain)
    sentences = [sentence for ranked in condition.results.rankings.values() for sentence in verdict(ranked)]
    return {"settings": condition.settings, "verdict": sentences, "configs": configs}
