"""The logs of a study's runs: from their pods while those exist, and from the store afterwards."""

import difflib
import queue
import threading
from collections.abc import Iterator
from contextlib import suppress

from seedpod.cluster.connection import Connection, connect, run_of
from seedpod.cluster.control import output_of
from seedpod.cluster.study_status import polled, progress_in, same_study, state_of
from seedpod_core.errors import InputError
from seedpod_core.study_output import StudyOutput
from seedpod_operator.client import ApiError, Object, has_started, names

_QUIET_SECONDS = 24 * 3600


def logs(
    name: str,
    run: str | None = None,
    *,
    follow: bool = False,
    namespace: str | None = None,
    context: str | None = None,
) -> Iterator[str]:
    """The lines of one run, or of all with the run's name in front. `follow` goes on until they have ended."""
    connection = connect(namespace, context)
    reader = _Reader(connection, connection.study(name), run)
    return reader.lines(follow)


class _Reader:
    def __init__(self, connection: Connection, study: Object, run: str | None) -> None:
        self.connection = connection
        self.study = study
        self.run = run

    def lines(self, follow: bool) -> Iterator[str]:
        pods = self._pods()
        yield from self._stored(skip={run_of(pod) for pod in pods})
        if follow:
            yield from self._followed()
        else:
            for pod in pods:
                yield from self._of_pod(pod, follow=False)

    def _pods(self) -> list[Object]:
        pods = self.connection.pods(self.study, names.Role.TRAIN)
        return [pod for pod in pods if has_started(pod) and self.run in (None, run_of(pod))]

    def _prefix(self, run: str) -> str:
        return "" if self.run else f"[{run}] "

    def _stored(self, skip: set[str]) -> Iterator[str]:
        """A run that failed before it could store anything has only its error in the status."""
        state = state_of(self.study)
        listed = {run.name: run for run in state.runs}
        idle = {name for name, run in listed.items() if run.state in ("Waiting", "Starting") and not run.step}
        if self.run in skip or (not self.run and state.counts.total == len(skip | idle)):
            return  # the pods have it all, so the user needs no access to the storage
        output = StudyOutput(output_of(self.connection, self.study))
        known = sorted({*listed, *output.run_names()})
        if self.run and self.run not in known:
            close = difflib.get_close_matches(self.run, known, n=3) or known[:3]
            hint = f"It has, for example, {', '.join(close)}." if close else "None has started yet."
            raise InputError(f"The study {state.name} has no run {self.run!r}. {hint}")
        for run in [self.run] if self.run else [run for run in known if run not in skip]:
            text = output.run(run).logs() or (listed[run].message if run in listed else None) or ""
            yield from (self._prefix(run) + line for line in text.splitlines())

    def _of_pod(self, pod: Object, follow: bool) -> Iterator[str]:
        name = pod["metadata"]["name"]
        prefix = self._prefix(run_of(pod)) + ("" if names.is_chief(pod) else f"[{name}] ")
        silence = _QUIET_SECONDS if follow else None
        try:
            for line in self.connection.api.log(
                self.connection.namespace, name, silence, container=names.CONTAINER, follow=follow
            ):
                if not progress_in(line):
                    yield prefix + line
        except ApiError as error:
            if error.status != 404 or follow:
                raise
            if names.is_chief(pod):  # it ended between the list and the read
                stored = StudyOutput(output_of(self.connection, self.study)).run(run_of(pod)).logs()
                yield from (prefix + line for line in stored.splitlines())

    def _has_ended(self) -> bool:
        state = state_of(same_study(self.connection, self.study))
        ended = [run.name for run in state.runs if run.state in ("Succeeded", "Stopped", "Failed")]
        return state.finished or self.run in ended

    def _followed(self) -> Iterator[str]:
        lines: queue.SimpleQueue[str] = queue.SimpleQueue()
        streams: dict[str, threading.Thread] = {}

        def stream(pod: Object) -> None:
            try:
                for line in self._of_pod(pod, follow=True):
                    lines.put(line)
            except ApiError as error:
                lines.put(f"{self._prefix(run_of(pod))}(The log broke off: {error})")

        for ended, pods in polled(lambda: (self._has_ended(), self._pods()), "The study", None):
            for pod in pods:
                if (uid := pod["metadata"]["uid"]) not in streams:
                    streams[uid] = threading.Thread(target=stream, args=(pod,), daemon=True)
                    streams[uid].start()
            for thread in streams.values() if ended else ():
                thread.join(5)
            with suppress(queue.Empty):
                while True:
                    yield lines.get_nowait()
            if ended:
                return
