"""What someone who wrote an unknown key probably meant."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, get_args

from pydantic import BaseModel

# The names of TensorFlow Agents' 2017 configs, then those of other PPO libraries, in the form that `_folded` gives.
_OTHER_NAMES = {
    "numagents": "environment.count",
    "updateevery": "ppo.rolloutSteps",
    "updateepochs": "ppo.epochs",
    "discount": "ppo.discount",
    "learningrate": "ppo.learningRate",
    "policylayers": "network.policyLayers",
    "valuelayers": "network.valueLayers",
    "kltarget": "ppo.klTarget",
    "klcutofffactor": "ppo.klCutoffFactor",
    "klcutoffcoef": "ppo.klCutoffWeight",
    "klinitpenalty": "ppo.klInitialPenalty",
    "initlogstd": "network.initialLogStd",
    "maxlength": "environment.maxEpisodeSteps",
    "evalepisodes": "evaluation.episodes",
    "gamma": "ppo.discount",
    "lr": "ppo.learningRate",
    "lambda": "ppo.gaeLambda",
    "nsteps": "ppo.rolloutSteps",
    "nepochs": "ppo.epochs",
    "batchsize": "ppo.minibatchSize",
    "entcoef": "ppo.entropyWeight",
    "maxgradnorm": "ppo.maxGradientNorm",
    "nenvs": "environment.count",
    "numenvs": "environment.count",
    "totaltimesteps": "steps",
}
_REMARKS = {"updateevery": " It counts the steps of each environment, not episodes."}


def _folded(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def close_matches(name: str, known: Iterable[str], limit: int, cutoff: float = 0.7) -> list[str]:
    """Up to `limit` known names that resemble `name`, the most similar first."""
    by_folded = {_folded(each): each for each in known}
    matches = difflib.get_close_matches(_folded(name[:100]), by_folded, n=limit, cutoff=cutoff)
    return [by_folded[match] for match in matches]


def closest(name: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    """The known name that `name` is most likely a misspelling of."""
    matches = close_matches(name, known, limit=1, cutoff=cutoff)
    return matches[0] if matches else None


def blocks_of(annotation: Any) -> Iterator[type[BaseModel]]:
    """The models that a field can hold, also inside lists, maps and unions."""
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from blocks_of(argument)


def keys_of(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    """Every dotted key under `model`, those nearest the top first within each block."""
    fields = {prefix + (field.alias or name): field for name, field in model.model_fields.items()}
    yield from fields
    for key, field in fields.items():
        for block in blocks_of(field.annotation):
            yield from keys_of(block, key + ".")


def advice_for(key: str, inside: Sequence[str], root: type[BaseModel], here: Sequence[str]) -> str:
    """What to write for an unknown `key`, found in the block at the path `inside`, whose own keys are `here`."""
    everywhere = list(keys_of(root))
    if same := closest(key, here, cutoff=1):
        return f"Did you mean {same}?"
    if "." in key and (meant := _ending_in(key, everywhere, inside)):
        return f"Did you mean {meant}, written as one block inside another? Dotted keys are for --set and searches."
    if (renamed := _OTHER_NAMES.get(_folded(key))) and (meant := _ending_in(renamed, everywhere, inside)):
        return f"Did you mean {meant}?{_REMARKS.get(_folded(key), '')}"
    moved = _ending_in(key, everywhere, inside)
    if close := closest(key, here, cutoff=0.85 if moved else 0.7):
        return f"Did you mean {close}{f', or {moved}' if moved else ''}?"
    leaf = closest(key, (each.rpartition(".")[2] for each in everywhere), cutoff=0.8)
    if meant := moved or (leaf and _ending_in(leaf, everywhere, inside)):
        return f"Did you mean {meant}?"
    return f"The keys here are: {', '.join(here)}."


def _ending_in(ending: str, keys: Sequence[str], inside: Sequence[str]) -> str | None:
    """The key with that ending that is nearest to the block `inside`."""
    found = [key for key in keys if _folded(f".{key}").endswith(_folded(f".{ending}"))]
    return min(found, key=lambda key: (-len(set(key.split(".")) & set(inside)), key.count(".")), default=None)
