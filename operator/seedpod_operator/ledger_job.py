"""The short job that reaches a study's output on the operator's behalf, with the study's own credentials.

`claim` takes the output and prints the ledger found there, since a termination message is too small for it.
`save` stores the ledger that is mounted from its ConfigMaps. Either outcome's `step` is the number of entries stored.
"""

import argparse
import base64
import binascii
import json
import signal
import sys
import time
import zlib
from collections.abc import Iterable
from pathlib import Path

from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.orders import Outcome
from seedpod_core.planner import Entry, decode, encode
from seedpod_core.spec.study import StudySpec

_MARK = "ledger "
_DEADLINE_SECONDS = 900
_MOUNT_SECONDS = 150  # the kubelet refreshes mounted ConfigMaps about once a minute


def packed(entries: list[Entry]) -> str:
    text = base64.encodebytes(zlib.compress(encode(entries).encode())).decode()
    return "".join(_MARK + line for line in text.splitlines(keepends=True))


def unpacked(log: Iterable[str]) -> list[Entry] | None:
    """The entries in a claim's log, or None if they are not all there."""
    text = "".join(line.removeprefix(_MARK) for line in log if line.startswith(_MARK))
    try:
        return decode(zlib.decompress(base64.b64decode(text)).decode())
    except (binascii.Error, zlib.error):
        return None


def _claim(location: str, name: str, spec: str) -> int:
    from seedpod_core.study_output import StudyOutput

    entries = StudyOutput(location).take(name, StudySpec.parse(json.loads(spec)))
    print(packed(entries), end="", flush=True)
    return len(entries)


def _save(location: str, folder: str, length: str) -> int:
    from seedpod_core.study_output import StudyOutput

    deadline = time.monotonic() + _MOUNT_SECONDS
    while True:
        entries = decode("".join(page.read_text("utf-8") for page in sorted(Path(folder).glob("*.jsonl"))))
        if len(entries) >= int(length):
            StudyOutput(location).save(entries)
            return len(entries)
        if time.monotonic() > deadline:
            raise SeedpodError(f"The mounted ledger has {len(entries)} entries, not {length}.")
        time.sleep(1)


def main(words: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--outcome", type=Path, required=True)
    parser.add_argument("output")
    parser.add_argument("action", choices=["claim", "save"])
    parser.add_argument("arguments", nargs=2, help="claim: NAME SPEC. save: FOLDER LENGTH.")
    given = parser.parse_args(words)
    try:
        stored = {"claim": _claim, "save": _save}[given.action](given.output, *given.arguments)
        outcome, status = Outcome(status="complete", step=stored), 0
    except (SeedpodError, OSError) as error:
        status = getattr(error, "exit_status", 1)
        outcome = Outcome(status="invalid" if isinstance(error, InputError) else "failed", error=str(error)[:900])
        print(error, file=sys.stderr)
    given.outcome.write_text(outcome.model_dump_json())
    return status


def _give_up(*_: object) -> None:
    raise SeedpodError(f"The output did not answer within {_DEADLINE_SECONDS} s.")


if __name__ == "__main__":
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(_DEADLINE_SECONDS)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # a container's first process would ignore it
    sys.exit(main())
