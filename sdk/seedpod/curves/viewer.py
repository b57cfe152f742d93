"""Start and stop TensorBoard."""

import atexit
import html
import json
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Self

from seedpod.curves.event_copy import EventCopier
from seedpod_core.errors import InputError, SeedpodError
from seedpod_core.runs import RunStore
from seedpod_core.store import Location, Store, open_store
from seedpod_core.study_output import StudyOutput

_PAUSE_SECONDS = 3.0
# A large study in a bucket takes a listing for each run, so the copier rests for a multiple of what a pass took.
_PAUSE_PER_SECOND_OF_WORK = 4


class TensorBoard:
    """A running TensorBoard, at `url`. A notebook shows it inline. It runs until `close` or the end of Python."""

    url: str

    def __init__(self, store: Store, host: str, port: int | None) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="seedpod-curves-"))
        self._copier = EventCopier(store, self._folder / "runs")
        self._closed = threading.Event()
        self._copy_thread = threading.Thread(target=self._copy_until_closed, name="seedpod-curves", daemon=True)
        self._server = self._start_server(host, port)
        atexit.register(self.close)
        self._copy_thread.start()
        try:
            self.url = self._read_url()
        except BaseException:
            self.close()
            raise

    def wait(self) -> None:
        """Block for as long as TensorBoard runs."""
        status = self._server.wait()
        if not self._closed.is_set():
            raise SeedpodError(f"TensorBoard stopped by itself, with status {status}. {self._log_tail()}")

    def close(self) -> None:
        """Stop TensorBoard, and remove its copy of the events."""
        if self._closed.is_set():
            return
        self._closed.set()
        atexit.unregister(self.close)
        self._server.terminate()
        self._server.communicate()
        self._copy_thread.join(_PAUSE_SECONDS)
        shutil.rmtree(self._folder, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<TensorBoard at {self.url}>"

    def _repr_html_(self) -> str:
        return f'<iframe src="{html.escape(self.url)}" width="100%" height="800" frameborder="0"></iframe>'

    def _start_server(self, host: str, port: int | None) -> subprocess.Popen[bytes]:
        (self._folder / "runs").mkdir()
        flags = [f"--logdir={self._folder / 'runs'}", f"--host={host}", "--reload_interval=2"]
        if port is not None:
            flags.append(f"--port={port}")
        with (self._folder / "log").open("wb") as log:
            return subprocess.Popen(
                [sys.executable, "-P", str(Path(__file__).with_name("server.py")), *flags],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,  # interrupting a notebook's cell must not stop it
            )

    def _read_url(self) -> str:
        """Wait for the line in which the server gives its URL, or its error."""
        assert self._server.stdout
        answer = json.loads(self._server.stdout.readline() or "{}")
        if "error" in answer:
            raise InputError(f"{answer['error']}. Choose another --port or --host.")
        if "url" not in answer:
            raise SeedpodError(f"TensorBoard did not start. {self._log_tail()}")
        return str(answer["url"])

    def _log_tail(self) -> str:
        return (self._folder / "log").read_text(errors="replace")[-2000:]

    def _copy_until_closed(self) -> None:
        pause = 0.0
        while not self._closed.wait(pause):
            started = time.monotonic()
            try:
                self._copier.refresh()
            except (SeedpodError, OSError) as error:
                self._copier.warn_once(error)
            pause = max(_PAUSE_SECONDS, _PAUSE_PER_SECOND_OF_WORK * (time.monotonic() - started))


def tensorboard(
    location: Location, *, host: str = "localhost", port: int | None = None, wait: bool = False
) -> TensorBoard:
    """Serve the curves of a run or of a study's output, and follow them as they grow. Returns once it is up.

    The port is by default the first free one from 6006. With `wait`, a location that holds nothing yet is not an error.
    """
    store = open_store(location)
    if not wait and not StudyOutput(store).exists():
        RunStore(store).record()  # raises an error that says why it is not a run
    return TensorBoard(store, host, port)
