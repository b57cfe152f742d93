"""The logs of a study's runs: from their pods while those exist, and from the store afterwards."""

import queue
import threading
from collections.abc import Iterator

from seedpod.cluster.connection import Connection, connect
from seedpod.cluster.outputs import output_of
from seedpod.cluster.polling import poll
from seedpod.cluster.study_status import parse_progress, refetch_study, state_of
from seedpod.progress.state import StudyState
from seedpod_core.errors import InputError
from seedpod_core.spec.suggestions import close_matches
from seedpod_core.study_output import StudyOutput
from seedpod_operator.client import ApiError, Object, has_started, is_chief, is_pack, names, runs_of

_FOLLOW_TIMEOUT_SECONDS = 24 * 3600  # a healthy run may log nothing for long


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
    return _RunLogReader(connection, connection.study(name), run).lines(follow)


class _RunLogReader:
    """Reads the log of the run `only_run`, or if that is None, of every run of the study."""

    def __init__(self, connection: Connection, study: Object, only_run: str | None) -> None:
        self._connection = connection
        self._study = study
        self._only_run = only_run

    def lines(self, follow: bool) -> Iterator[str]:
        pods = self._started_pods()
        yield from self._stored_lines(runs_with_pods={run for pod in pods for run in runs_of(pod)})
        if follow:
            yield from self._follow_pods()
        else:
            for pod in pods:
                yield from self._pod_lines(pod, follow=False)

    def _started_pods(self) -> list[Object]:
        pods = self._connection.pods(self._study, names.Role.TRAIN)
        return [pod for pod in pods if has_started(pod) and self._only_run in (None, *runs_of(pod))]

    def _prefix(self, run: str) -> str:
        return "" if self._only_run else f"[{run}] "

    def _output(self) -> StudyOutput:
        return StudyOutput(output_of(self._connection, self._study))

    def _stored_lines(self, runs_with_pods: set[str]) -> Iterator[str]:
        """The logs of the runs that have no pod."""
        state = state_of(self._study)
        if self._pods_have_every_log(state, runs_with_pods):
            return  # so the user needs no access to the store
        output = self._output()
        status_messages = {run.name: run.message for run in state.runs}
        known = sorted({*status_messages, *output.run_names()})
        if self._only_run:
            _require_known_run(state.name, self._only_run, known)
            wanted = [self._only_run]
        else:
            wanted = [run for run in known if run not in runs_with_pods]
        for run in wanted:
            # A run that failed before it could store anything has only its error in the status.
            text = output.run(run).logs() or status_messages.get(run) or ""
            for line in text.splitlines():
                yield self._prefix(run) + line

    def _pods_have_every_log(self, state: StudyState, runs_with_pods: set[str]) -> bool:
        if self._only_run:
            return self._only_run in runs_with_pods
        not_started = {run.name for run in state.runs if run.state in ("Waiting", "Starting") and not run.step}
        return state.counts.total == len(runs_with_pods | not_started)

    def _pod_lines(self, pod: Object, follow: bool) -> Iterator[str]:
        name = pod["metadata"]["name"]
        timeout = _FOLLOW_TIMEOUT_SECONDS if follow else None
        namespace = self._connection.namespace
        try:
            for line in self._connection.api.log(namespace, name, timeout, container=names.CONTAINER, follow=follow):
                if not parse_progress(line):
                    yield from shown_line(pod, line, self._only_run)
        except ApiError as error:
            if error.status != 404 or follow:
                raise
            if is_chief(pod):  # it ended between the list and the read
                for run in [self._only_run] if self._only_run else runs_of(pod):
                    for line in self._output().run(run).logs().splitlines():
                        yield self._prefix(run) + line

    def _has_ended(self) -> bool:
        state = state_of(refetch_study(self._connection, self._study))
        ended_runs = [run.name for run in state.runs if run.state in ("Succeeded", "Stopped", "Failed")]
        return state.finished or self._only_run in ended_runs

    def _follow_pods(self) -> Iterator[str]:
        """The lines of present and future pods as they come. Each pod is read by a thread of its own."""
        lines: queue.SimpleQueue[str] = queue.SimpleQueue()
        readers: dict[str, threading.Thread] = {}

        def read_pod(pod: Object) -> None:
            try:
                for line in self._pod_lines(pod, follow=True):
                    lines.put(line)
            except ApiError as error:
                lines.put(f"{self._prefix(runs_of(pod)[0])}(The log broke off: {error})")

        for has_ended, pods in poll(lambda: (self._has_ended(), self._started_pods()), "The study", None):
            for pod in pods:
                uid = pod["metadata"]["uid"]
                if uid not in readers:
                    readers[uid] = threading.Thread(target=read_pod, args=(pod,), daemon=True)
                    readers[uid].start()
            if has_ended:
                for reader in readers.values():
                    reader.join(5)
            while not lines.empty():
                yield lines.get()
            if has_ended:
                return


def shown_line(pod: Object, line: str, only_run: str | None) -> list[str]:
    """A line of the pod's log as the user gets it, or none if it is another run's."""
    runs = runs_of(pod)
    if not is_pack(pod):
        run_prefix = "" if only_run else f"[{runs[0]}] "
        pod_prefix = "" if is_chief(pod) else f"[{pod['metadata']['name']}] "
        return [run_prefix + pod_prefix + line]
    if not only_run:
        return [line]  # a pack's pod puts the run in front itself
    is_of_another_run = any(line.startswith(f"[{run}] ") for run in runs if run != only_run)
    return [] if is_of_another_run else [line.removeprefix(f"[{only_run}] ")]


def _require_known_run(study: str, run: str, known: list[str]) -> None:
    if run in known:
        return
    examples = close_matches(run, known, limit=3, cutoff=0.6) or known[:3]
    hint = f"It has, for example, {', '.join(examples)}." if examples else "None has started yet."
    raise InputError(f"The study {study} has no run {run!r}. {hint}")
