"""The environment in which a configuration is scored, and the warning for outputs where it differs."""

from collections import defaultdict
from typing import Any

from seedpod.reports.formatting import format_names
from seedpod.reports.records import ConfigResult
from seedpod_core.planner.checks import REWARD_ADVICE, TIME_LIMIT_ADVICE, TIME_LIMIT_KEY
from seedpod_core.planner.space import value_key
from seedpod_core.spec.settings import merge


def scoring_settings(config: ConfigResult) -> dict[str, Any]:
    """The settings that make the environment of its evaluations, by dotted key. Those left unset are absent."""
    environment = config.train["environment"]
    arguments = merge(environment["args"], config.train["evaluation"]["args"])
    settings = {f"environment.args.{name}": value for name, value in arguments.items()}
    wrappers = config.train["evaluation"].get("wrappers")
    if wrappers is None:
        wrappers = environment["wrappers"]
    if wrappers:
        settings["environment.wrappers"] = [{"args": {}} | wrapper for wrapper in wrappers]
    if environment["maxEpisodeSteps"]:
        settings[TIME_LIMIT_KEY] = environment["maxEpisodeSteps"]
    if "opponent" in config.train["evaluation"]:
        settings["evaluation.opponent"] = config.train["evaluation"]["opponent"]
    return settings


def group_by_scoring_environment(configs: list[ConfigResult]) -> list[list[ConfigResult]]:
    """One task's configurations, split into those with the same `scoring_settings`."""
    groups = defaultdict(list)
    for config in configs:
        groups[value_key(scoring_settings(config))].append(config)
    return list(groups.values())


def _differing_keys(configs: list[ConfigResult]) -> list[str]:
    first, *others = [scoring_settings(config) for config in configs]
    unset = object()
    keys = {key for other in others for key in first | other if first.get(key, unset) != other.get(key, unset)}
    return sorted(keys)


def environment_warnings(ranked: list[ConfigResult]) -> list[str]:
    """For a ranking of several outputs, the warnings that a search over their differences would have got."""
    scored = [config for config in ranked if config.scores]
    studies = sorted({config.study for config in scored})
    if len(studies) < 2:
        return []
    objective = ranked[0].comparison_group.objective
    keys = _differing_keys(scored)
    reward_keys = [key for key in keys if key != TIME_LIMIT_KEY]
    ranking = f"{format_names(studies)} are ranked by their {objective}"
    warnings = []
    if reward_keys and objective == "return":
        warnings.append(f"{ranking}, which they earned under different {format_names(reward_keys)}. {REWARD_ADVICE}")
    if TIME_LIMIT_KEY in keys and objective in ("return", "length"):
        warnings.append(f"{ranking}, which they earned under different {TIME_LIMIT_KEY}. {TIME_LIMIT_ADVICE}")
    return warnings
