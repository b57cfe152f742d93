"""The short job that reaches a study's output on the operator's behalf, with the study's own credentials.

`claim` takes the output and prints the ledger found there, since a termination message is too small for it.
`save` stores the ledger that is mounted from its ConfigMaps. Either outcome's `step` is the number of entries stored.
"""

import argparse
import json
import signal
import sys
import time
from pathlib import Path

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.fine_tuning import claim_output
from seedpod_core.orders import Outcome
from seedpod_core.planner import decode
from seedpod_core.spec.study import StudySpec
from seedpod_core.store.schemes import url_in_pod
from seedpod_core.study_output import StudyOutput
from seedpod_operator.ledger.log_encoding import entries_to_log

_DEADLINE_SECONDS = 900
_MOUNT_SECONDS = 150  # the kubelet refreshes mounted ConfigMaps about once a minute
_LONGEST_ERROR = 900


def _claim(output: str, study_name: str, spec_json: str) -> int:
    spec = StudySpec.parse(json.loads(spec_json))
    entries = claim_output(StudyOutput(output), study_name, spec, locate=url_in_pod)
    print(entries_to_log(entries), end="", flush=True)
    return len(entries)


def _save(output: str, folder: str, length: str) -> int:
    """Wait until the mounted pages hold at least `length` entries, and store them."""
    deadline = time.monotonic() + _MOUNT_SECONDS
    while True:
        pages = sorted(Path(folder).glob("*.jsonl"))
        entries = decode("\n".join(page.read_text("utf-8") for page in pages))
        if len(entries) >= int(length):
            StudyOutput(output).save(entries)
            return len(entries)
        if time.monotonic() > deadline:
            raise SeedpodError(f"The mounted ledger has {len(entries)} entries, not {length}.")
        time.sleep(1)


_ACTIONS = {"claim": _claim, "save": _save}


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--outcome", type=Path, required=True)
    parser.add_argument("output")
    parser.add_argument("action", choices=list(_ACTIONS))
    parser.add_argument("arguments", nargs=2, help="claim: NAME SPEC. save: FOLDER LENGTH.")
    options = parser.parse_args(argv)
    try:
        stored_entries = _ACTIONS[options.action](options.output, *options.arguments)
        outcome = Outcome(status="complete", step=stored_entries)
        exit_status = 0
    except (SeedpodError, OSError) as error:
        print(error, file=sys.stderr)
        message = str(error)[:_LONGEST_ERROR]
        outcome = Outcome(status="invalid" if isinstance(error, InputError) else "failed", error=message)
        exit_status = getattr(error, "exit_status", 1)
    options.outcome.write_text(outcome.model_dump_json())
    return exit_status


def _on_deadline(*_: object) -> None:
    raise SeedpodError(f"The output did not answer within {_DEADLINE_SECONDS} s.")


if __name__ == "__main__":
    signal.signal(signal.SIGALRM, _on_deadline)
    signal.alarm(_DEADLINE_SECONDS)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # a container's first process would ignore it
    sys.exit(main())
