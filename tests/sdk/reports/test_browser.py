"""The page in a real browser, driven over Chromium's DevTools pipe."""

import json
import os
import shutil
import subprocess
import time
from contextlib import closing

import imageio_ffmpeg
import numpy as np
import pytest

from seedpod.reports import report
from seedpod_core.orders import Outcome
from tests.core.planner.simulation import study
from tests.sdk.reports.outputs import StoredStudy

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
FLAGS += " --disable-component-update --remote-debugging-pipe"


class Browser:
    def __init__(self, profile):
        flags = [*FLAGS.split(), f"--user-data-dir={profile}", "--host-resolver-rules=MAP * ~NOTFOUND"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        # Chromium reads commands from descriptor 3 and answers on 4, so a shell moves stdin and stdout there.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 <&- >&2', "sh", CHROMIUM, *flags]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self.events = []
        self.session = {}
        self.unread = b""
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        self.process.stdin.write(
            json.dumps({"id": 1, "method": method, "params": params, **self.session}).encode() + b"\0"
        )
        self.process.stdin.flush()
        while True:
            while b"\0" not in self.unread:
                chunk = self.process.stdout.read1()
                assert chunk, "the browser has exited"
                self.unread += chunk
            message, _, self.unread = self.unread.partition(b"\0")
            message = json.loads(message)
            if "id" in message:
                return message["result"]
            self.events.append(message)

    def value(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)["result"].get("value")

    def wait_for(self, expression):
        while not self.value(expression):  # until pytest's time limit
            time.sleep(0.1)

    def open(self, file):
        self.call("Page.navigate", url=file.as_uri())
        self.wait_for(f"location.href.endsWith('{file.name}') && document.readyState === 'complete'")

    def console_errors(self):
        kinds = ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")
        return [event["params"] for event in self.events if event["method"] in kinds]

    def close(self):
        self.process.communicate(timeout=60)  # the end of its input closes it


def encode_video(file):
    with closing(imageio_ffmpeg.write_frames(file, (32, 32))) as writer:
        writer.send(None)
        for shade in range(0, 250, 10):
            writer.send(np.full((32, 32, 3), shade, np.uint8))
    return file.read_bytes()


@pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="no chromium or google-chrome on PATH")
def test_the_page_works_offline_with_no_console_errors(tmp_path):
    def curve(run, step):
        return Outcome(status="invalid", error="<script>boom()</script>") if run.seed == 2 else step * (run.seed + 1.0)

    search = {"parameters": {"ppo.learningRate": [0.1, 0.2], "environment.args.x": ["<img src=x onerror=boom()>"]}}
    spec = study(seeds=3, search=search | {"population": {"intervalSteps": 4500}}, confirm={"seeds": 2})
    output = StoredStudy(tmp_path / "out", spec, curve).finish().output
    for name in output.run_names()[:2]:
        output.run(name).save_render("step-000000009000.mp4", encode_video(tmp_path / "clip.mp4"))
    report(output.files, to=tmp_path / "report.html")
    (tmp_path / "broken.html").write_text("<script>boom()</script>")

    with closing(Browser(tmp_path / "profile")) as browser:
        browser.open(tmp_path / "report.html")
        assert browser.value("document.querySelectorAll('.strip circle').length") == 3 * 2 + 2
        browser.value("document.querySelector('.legend button').click()")
        assert browser.value("document.querySelectorAll('.focused .chart .chosen').length") == 2
        browser.value("document.querySelector('[data-play]').click()")
        browser.wait_for("[...document.querySelectorAll('video')].filter(one => one.currentTime > 0).length === 2")
        assert browser.console_errors() == []
        requested = [
            e["params"]["request"]["url"] for e in browser.events if e["method"] == "Network.requestWillBeSent"
        ]
        assert [url for url in requested if not url.startswith("data:")] == [(tmp_path / "report.html").as_uri()]

        browser.open(tmp_path / "broken.html")
        assert browser.console_errors(), "an error would have been seen"
