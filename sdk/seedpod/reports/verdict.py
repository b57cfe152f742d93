"""The verdict: a few sentences that say which configuration won, and whether there were enough seeds to tell."""

from seedpod.reports.formatting import counted, format_count, format_interval, format_names, format_score
from seedpod.reports.ranking import ranked_scores, sort_key
from seedpod.reports.records import ConfigResult, RunResult, Summary
from seedpod_core.planner.configurations import RankKey, rank_key
from seedpod_core.statistics import enough_seeds

_MAX_NAMED_FAILURES = 3


def _labels(configs: list[ConfigResult]) -> str:
    return format_names([config.label for config in configs])


def _seeds_and_spread(best: ConfigResult) -> str:
    seeds = counted(len(best.scores), "surviving seed" if best.failed else "seed")
    if best.interval:
        return f"{seeds}, 95% interval {format_interval(best.interval)}"
    if len(best.scores) == 1:
        return f"{seeds}, which says nothing about the spread"
    return f"{seeds}, too alike to give an interval"


def _score_sentence(best: ConfigResult, is_alone: bool) -> str:
    subject = "The score is" if is_alone else f"{best.label} ranks first, with"
    sentence = f"{subject} {format_score(best.iqm)} at {format_count(best.steps)} steps ({_seeds_and_spread(best)})"
    if best.stopped:
        return f"{sentence}, but the search stopped it there, and nothing that went further has a score."
    return f"{sentence}."


def _failure_sentence(runs: list[RunResult], noun: str, owner: str) -> str:
    """Such as `3 of the 8 seeds of c01 failed.`"""
    failed = [run for run in runs if run.ended_without_score]
    if len(runs) == 1:
        subject = f"The only {noun}"
    elif len(failed) == len(runs):
        subject = f"All {counted(len(runs), noun)}"
    else:
        subject = f"{len(failed):,} of the {counted(len(runs), noun)}"
    steps_passed = min(max(run.scores, default=0) for run in failed)
    when = f" after {format_count(steps_passed)} steps" if steps_passed else ""
    return f"{subject}{owner} failed{when}."


def _failure_sentences(ranked: list[ConfigResult]) -> list[str]:
    """Every failure: by name for the first configuration and those that got furthest, and as a count for the rest."""
    affected = [config for config in ranked if any(run.ended_without_score for run in config.runs)]
    affected.sort(key=lambda config: (config.rank > 1, -config.steps))
    sentences = []
    for config in affected[:_MAX_NAMED_FAILURES]:
        owner = f" of {config.label}" if len(ranked) > 1 else ""
        if config.failed:
            sentences.append(_failure_sentence(config.searched_runs, "seed", owner))
        if config.confirmed and config.confirmed.failed:
            sentences.append(_failure_sentence(config.fresh_runs, "fresh seed", owner))
    unnamed = affected[_MAX_NAMED_FAILURES:]
    if unnamed:
        failed = sum(run.ended_without_score for config in unnamed for run in config.runs)
        sentences.append(f"In {counted(len(unnamed), 'other configuration')}, {counted(failed, 'seed')} failed.")
    return sentences


def _significance_sentence(best: ConfigResult, compared: list[ConfigResult], compares_all: bool) -> str:
    best_count, *counts = [len(ranked_scores(config.searched_runs)) for config in (best, *compared)]
    if not any(enough_seeds(best_count, count) for count in counts):
        return (
            f"With {counted(min(best_count, max(counts)), 'seed')} there are too few to tell whether it is really "
            "the best: luck alone could give this order. It takes at least 4 seeds each."
        )
    too_close = [config for config in compared if not config.behind]
    beaten_count = len(compared) - len(too_close)
    caveat = f"There are too few seeds to tell it from {_labels(too_close)}." if too_close else ""
    if beaten_count == 0:
        return caveat
    if too_close:
        beaten = f"{beaten_count} of the {len(compared)} others"
    else:
        beaten = "the other" if len(compared) == 1 else f"all {len(compared)} others"
    scope = "" if compares_all else " that got as far"
    has_failures = any(config.failed for config in (best, *compared))
    rule = ", with a failed seed counted as worse than any score" if has_failures else ""
    return f"It leads {beaten}{scope} by more than luck explains{rule}. {caveat}".rstrip()


def _order_caveats(best: ConfigResult, compared: list[ConfigResult]) -> list[str]:
    """Whatever else in the table speaks against the order."""
    sign = best.comparison_group.sign
    tied = [config for config in compared if sort_key(config) == sort_key(best)]
    better_survivors = [config for config in compared if sign * (config.iqm or 0.0) > sign * (best.iqm or 0.0)]
    more_wins = [config for config in compared if config.best_beats is not None and config.best_beats < 0.5]
    budgets = sorted({config.steps for config in (best, *compared)})
    sentences = []
    if len(budgets) > 1:
        span = f"{format_count(budgets[0])} to {format_count(budgets[-1])}"
        sentences.append(f"The budgets are unequal, from {span} steps: each is scored at its own end.")
    if tied:
        sentences.append(f"It ties with {_labels(tied)}.")
    if better_survivors:
        sentences.append(f"The IQM of {_labels(better_survivors)} is better, but leaves out the seeds that failed.")
    if more_wins:
        sentences.append(f"Seed against seed, it loses to {_labels(more_wins)} more often than it wins.")
    return sentences


def _comparison_sentences(best: ConfigResult, others: list[ConfigResult]) -> list[str]:
    compared = [config for config in others if config.best_beats is not None]
    if not compared:
        return [f"No other configuration has scores at {format_count(best.steps)} steps to compare it with."]
    significance = _significance_sentence(best, compared, compares_all=len(compared) == len(others))
    return [significance, *_order_caveats(best, compared)]


def _fresh_score_sentence(best: ConfigResult, confirmed: Summary) -> str:
    score = format_score(confirmed.iqm)
    if confirmed.failed:
        seeds = counted(len(confirmed.scores), "surviving fresh seed")
        return f"On {seeds} it scores {score}, which leaves out the failures and so does not confirm it."
    seeds = counted(len(confirmed.scores), "fresh seed")
    if len(confirmed.scores) < len(best.fresh_runs):
        return f"On {seeds} of {len(best.fresh_runs):,} it scores {score} so far."
    if best.failed:
        return f"On {seeds} it scores {score}. None of those failed, but the failures in the search count against it."
    return f"On {seeds} it scores {score}, which is the number to quote."


def _fresh_rank_key(config: ConfigResult) -> RankKey:
    return rank_key(ranked_scores(config.fresh_runs), config.comparison_group.sign)


def _confirmation_sentences(best: ConfigResult, others: list[ConfigResult]) -> list[str]:
    if best.confirmed is None or not ranked_scores(best.fresh_runs):
        return []
    sentences = [_fresh_score_sentence(best, best.confirmed)] if best.confirmed.scores else []
    ahead = [config for config in others if _fresh_rank_key(config) > _fresh_rank_key(best)]
    if ahead:
        sentences.append(f"On fresh seeds it ranks below {_labels(ahead)}.")
    return sentences


def verdict(ranked: list[ConfigResult]) -> list[str]:
    """What one task's ranking shows. The first item is the headline: the best score, and every failure."""
    best, *others = ranked
    failures = _failure_sentences(ranked)
    if best.iqm is None:
        is_running = any(config.phase == "running" for config in ranked)
        no_score = "No run has a score yet." if is_running else "No run reached a score."
        if not is_running and any(run.scores for config in ranked for run in config.runs):
            no_score = "No run ended with a score."
        return [" ".join([no_score, *failures])]
    sentences = [" ".join([_score_sentence(best, is_alone=not others), *failures])]
    if others:
        sentences += _comparison_sentences(best, others)
    return sentences + _confirmation_sentences(best, others)
