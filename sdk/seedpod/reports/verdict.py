"""The verdict: a few sentences that say which configuration won, and whether there were enough seeds to tell."""

from seedpod.reports.ranking import ranked_runs
from seedpod.reports.records import ConfigResult
from seedpod.reports.words import counted, format_count, format_interval, format_names, format_score
from seedpod_core.statistics import enough_seeds


def _score_sentence(best: ConfigResult, is_alone: bool) -> str:
    subject = "The score is" if is_alone else f"{best.label} ranks first, with"
    seeds = counted(len(best.scores), "seed")
    spread = (
        f"95% interval {format_interval(best.interval)}" if best.interval else "which says nothing about the spread"
    )
    return f"{subject} {format_score(best.iqm)} at {format_count(best.steps)} steps ({seeds}, {spread})."


def _comparison_sentence(best: ConfigResult, others: list[ConfigResult]) -> str:
    compared = [config for config in others if config.best_beats is not None]
    if not compared:
        return f"No other configuration has scores at {format_count(best.steps)} steps to compare it with."
    best_seed_count = len(ranked_runs(best))
    if not any(enough_seeds(best_seed_count, len(ranked_runs(config))) for config in compared):
        return (
            f"With {counted(len(best.scores), 'seed')} there are too few to tell whether it is really the best: "
            "luck alone could give this order. It takes at least 4 seeds each."
        )
    too_close = [config.label for config in compared if not config.behind]
    if not too_close:
        beaten = "the other" if len(compared) == 1 else f"all {len(compared)} others"
        return f"It leads {beaten} by more than luck explains."
    caveat = f"There are too few seeds to tell it from {format_names(too_close)}."
    beaten_count = len(compared) - len(too_close)
    if beaten_count == 0:
        return caveat
    return f"It leads {beaten_count} of the {len(compared)} others by more than luck explains. {caveat}"


def verdict(ranked: list[ConfigResult]) -> list[str]:
    """The sentences about one task's ranking."""
    best, *others = ranked
    if best.iqm is None:
        return ["No run has a score yet." if best.phase == "running" else "No run reached a score."]
    sentences = [_score_sentence(best, is_alone=not others)]
    if others:
        sentences.append(_comparison_sentence(best, others))
    if best.confirmed and best.confirmed.iqm is not None:
        seeds = counted(len(best.confirmed.scores), "fresh seed")
        sentences.append(f"On {seeds} it scores {format_score(best.confirmed.iqm)}, which is the number to quote.")
    return sentences
