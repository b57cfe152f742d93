"""Chooses the columns of TensorBoard's HParams table: the settings that vary, and then the score.

Left to itself, TensorBoard shows settings that never vary, and only the first five metrics of the alphabet.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tensorboard.plugins.hparams import api_pb2, metadata, plugin_data_pb2, summary_v2

from seedpod_core.planner.space import value_key
from seedpod_core.runs import RunStore
from seedpod_core.spec.algorithms import DEFAULT_ALGORITHM
from seedpod_core.spec.settings import flatten, kind_of
from seedpod_core.store import Store
from seedpod_core.study_output import StudyOutput
from seedpod_trainer.reporting.writers.event_records import record, restart

_FILE = "events.out.tfevents.hparams"
_FIRST_METRICS = ("eval/score", "eval/return", "eval/length", "train/return")
_RUNS_TRIED = 3  # for one that has been evaluated

Values = dict[str, list[Any]]


def _varying(blocks: Sequence[dict[str, Any]]) -> Values:
    """The settings that differ among `train` blocks, by dotted key, with their values."""
    flat_blocks = [flatten({"algorithm": DEFAULT_ALGORITHM} | block) for block in blocks]
    keys = dict.fromkeys(key for block in flat_blocks for key in block if kind_of(key) != "operational")
    return {
        key: [block[key] for block in flat_blocks if key in block]
        for key in keys
        if len({value_key(block.get(key)) for block in flat_blocks}) > 1
    }


def _searched(study: StudyOutput) -> Values:
    """What the search will vary, though it may not have got to it yet."""
    state = study.read_ledger().state
    columns: Values = {}
    for searched_key, values in (state.spec.search.parameters if state.spec.search else {}).items():
        tried = values if isinstance(values, list) else [values.min, values.max]
        varying = _varying([state.train_blocks.block({searched_key: value}) for value in tried])
        is_preset_choice = searched_key in ("task", "algorithm")  # all else that differs follows from it
        columns |= {key: found for key, found in varying.items() if key == searched_key or not is_preset_choice}
    return columns


def _column(key: str, values: list[Any]) -> api_pb2.HParamInfo:
    """A column's type chooses its filter, which fails on a value of another type. So a mixed one has none."""
    if all(isinstance(value, bool) for value in values):
        kind = api_pb2.DATA_TYPE_BOOL
    elif all(isinstance(value, int | float) and not isinstance(value, bool) for value in values):
        kind = api_pb2.DATA_TYPE_FLOAT64
    elif any(isinstance(value, int | float) for value in values):
        kind = api_pb2.DATA_TYPE_UNSET
    else:
        kind = api_pb2.DATA_TYPE_STRING
    return api_pb2.HParamInfo(name=key, type=kind, differs=True)


def write_columns(source: Store, runs: Sequence[RunStore], folder: Path) -> None:
    """Add the choice to TensorBoard's `folder`, once one of the `runs` of `source` shows which metrics there are.

    This is only for a study. A single run has nothing that varies, and keeps all its settings.
    """
    study = StudyOutput(source)
    if (folder / _FILE).exists() or not study.exists():
        return
    evaluations = next(filter(None, (run.metrics(having="eval/score") for run in runs[:_RUNS_TRIED])), None)
    if evaluations is None:
        return
    stored_tags = {tag for row in evaluations for tag in row if tag != "step"}
    tags = dict.fromkeys([*_FIRST_METRICS, *sorted(stored_tags)])
    experiment = api_pb2.Experiment(
        hparam_infos=[_column(key, values) for key, values in (_searched(study) | {"seed": [0]}).items()],
        metric_infos=[api_pb2.MetricInfo(name=api_pb2.MetricName(tag=tag)) for tag in tags],
    )
    summary = summary_v2.hparams_config_pb([], [])
    content = plugin_data_pb2.HParamsPluginData(experiment=experiment)
    summary.value[0].metadata.CopyFrom(metadata.create_summary_metadata(content))
    (folder / _FILE).write_bytes(restart(0) + record(0, summary=summary))
