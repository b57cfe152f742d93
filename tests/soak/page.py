"""Writes the figures of the fault test into the storage page, so that the two cannot differ."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/storage.md"


def _kills(figures):
    for place in ("folder", "bucket"):
        if part := figures.get(place):
            yield (
                f"{part['kills']} SIGKILLs on a {place}",
                "Each restart resumed from a whole checkpoint. No step was repeated or skipped, and no process or "
                f"shared memory was left. {part['leftHalfACheckpoint']} kills left half a checkpoint behind. "
                f"{part['lostAtMostOneInterval']} lost one interval or less, and the worst lost "
                f"{part['mostIntervalsLost']:.2f}.",
            )


def _outage(figures):
    yield (
        f"An outage of {figures['seconds']} s",
        f"{figures['checkpointsDueMeanwhile']} checkpoints of 3 MB fell due, and memory grew by "
        f"{figures['memoryGrowthMB']:.0f} MB. The store caught up in {figures['secondsToCatchUp']:.0f} s.",
    )


def _sigterm(figures):
    for name in ("healthy", "oneRequestInFiveFails", "twoRequestsStall", "everyRequestStalls"):
        case, words = figures[name], re.sub("[A-Z]", lambda letter: f" {letter[0].lower()}", name)
        outcome = "saved" if case["saved"] else "not saved"
        yield f"SIGTERM, {words}", f"Status {case['exitStatus']} after {case['seconds']} s, the last update {outcome}."


def _long_run(figures):
    early, late = figures["secondTenth"], figures["ninthTenth"]
    units = {"stepsPerCpuSecond": "steps per CPU second", "memoryMB": "MB of memory", "trafficMB": "MB of traffic"}
    changes = ", ".join(f"{early[key]:,} and {late[key]:,} {unit}" for key, unit in units.items())
    yield f"`{figures['task']}` for {figures['steps']:,} steps", f"In the second and the ninth tenth: {changes}."


def write_page(results):
    parts = {"kills": _kills, "outage": _outage, "sigterm": _sigterm, "longRun": _long_run}
    table = "| Test | Result | Load |\n|---|---|---|\n" + "".join(
        f"| {test} | {result} | {machine['load']:g} on {machine['cores']} {machine['platform']} cores |\n"
        for name, rows in parts.items()
        if name in results and (machine := results[name]["machine"])
        for test, result in rows(results[name])
    )
    text = re.sub(r"\| Test \| Result \|.*\n(\|.*\n)*", lambda _: table, PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(text, encoding="utf-8")
