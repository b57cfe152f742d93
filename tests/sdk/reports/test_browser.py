"""The page in a real browser: by mouse, finger and keyboard, at a phone's width, and in dark mode.

Set SEEDPOD_SCREENSHOTS to a folder to look at it too.
"""

import os
import re
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

import imageio_ffmpeg
import numpy as np
import pytest

from seedpod.reports import report
from seedpod_core.orders import Outcome
from tests.core.planner.simulation import study
from tests.sdk.reports.browser import CHROMIUM, Browser
from tests.sdk.reports.outputs import StoredStudy

pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="no chromium or google-chrome on PATH"
)

OBJECTIVE = "<a href='x'>gain</a>"
TASK = "#task-1"
READOUT = f"{TASK} .readout"


def encode_video(file):
    with closing(imageio_ffmpeg.write_frames(file, (32, 32))) as writer:
        writer.send(None)
        for shade in range(0, 250, 10):
            writer.send(np.full((32, 32, 3), shade, np.uint8))
    return file.read_bytes()


def curve(run, step):
    """The faster learning rate ends at 900 on every seed. The other ends at 90, 180 and 270, and one seed fails."""
    if run.configuration.parameters["ppo.learningRate"] == 0.2:
        return step / 10
    return Outcome(status="invalid", error="<script>boom()</script>") if run.seed == 3 else step * (run.seed + 1) / 100


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    parameters = {"ppo.learningRate": [0.1, 0.2], "environment.args.x": ["<img src=x onerror=boom()>'"]}
    search = {"parameters": parameters | {"task": ["pendulum", "cartpole"]}}
    spec = study(seeds=4, search=search, confirm={"seeds": 2}, train={"evaluation": {"objective": OBJECTIVE}})
    output = StoredStudy(folder / "out", spec, curve).finish().output
    video = encode_video(folder / "clip.mp4")
    for run, step in zip(report(output.files).best.runs, (4500, 9000), strict=False):
        output.run(run.name).save_render(f"step-{step:012d}.mp4", video)
    report(output.files, to=folder / "report.html")
    return folder / "report.html"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with closing(Browser(tmp_path_factory.mktemp("profile"))) as browser:
        yield browser


def open_page(browser, page, **screen):
    browser.open(page, **screen)
    browser.wait_for("document.querySelectorAll('.chart .ytitle').length === 5")


def keep_screenshot(browser, name):
    if folder := os.environ.get("SEEDPOD_SCREENSHOTS"):
        browser.screenshot(Path(folder, f"{name}.png"))


def on_line(browser, position, share):
    """The window's point at `share` of the length of a line of the first chart. The best is drawn last."""
    browser.centre(f"{TASK} .chart")
    point = f"one.getPointAtLength({share} * one.getTotalLength()).matrixTransform(one.getScreenCTM())"
    return browser.each(f"{TASK} .chart:first-child .js-line", f"[{point}.x, {point}.y]")[position]


def reading(browser):
    """The configuration's number, the step and the value."""
    pattern = r"(c\d+).*\nstep ([\d,]+), .* s\n" + re.escape(OBJECTIVE) + r" ([\d.]+).*"
    return re.fullmatch(pattern, browser.each(READOUT)[0]).groups()


def test_the_page_works_offline_and_users_text_stays_text(browser, page, tmp_path):
    open_page(browser, page)
    assert browser.each(f"{TASK} .ytitle") == [OBJECTIVE] * 2
    assert browser.each("img, .chart a") == []
    assert browser.console_errors() == []
    requested = [e["params"]["request"]["url"] for e in browser.events if e["method"] == "Network.requestWillBeSent"]
    assert [url for url in requested if not url.startswith("data:")] == [page.as_uri()]

    (tmp_path / "broken.html").write_text("<script>boom()</script>")
    browser.open(tmp_path / "broken.html")
    assert browser.console_errors(), "an error would have been seen"


def test_a_mouse_reads_the_curves_tells_tied_seeds_apart_and_copies(browser, page):
    open_page(browser, page)
    best, other = (label.partition("-")[0] for label in browser.each(f"{TASK} .legend button"))
    browser.point(*on_line(browser, -1, 0.47))
    assert reading(browser) == (best, "4,500", "450")
    browser.point(*on_line(browser, 0, 0.02))
    assert reading(browser) == (other, "900", "18")
    keep_screenshot(browser, "desktop")
    browser.point(0, 0)
    assert browser.each(READOUT) == ["", ""]

    first_row = f"{TASK} .ranking tbody tr:first-child"
    tops = sorted(browser.each(f"{first_row} .dot", "one.getBoundingClientRect().top"))
    assert len(tops) == 4 and min(np.diff(tops)) >= 8
    assert browser.each(f"{TASK} .seeds > span")[6:] == ["s0 90", "s1 180", "s2 270", "s3 failed"]

    browser.call("Browser.grantPermissions", permissions=["clipboardReadWrite", "clipboardSanitizedWrite"])
    browser.click(*browser.centre("[data-copy]"))
    browser.wait_for("document.querySelector('[data-copy]').textContent === 'Copied'")
    copied = browser.call("Runtime.evaluate", expression="navigator.clipboard.readText()", awaitPromise=True)
    assert "    learningRate: 0.2\n" in copied["result"]["value"]
    assert unquote(browser.each("a[download]", "one.href")[0].partition(",")[2]) == copied["result"]["value"]
    browser.wait_for("document.querySelector('[data-copy]').textContent === 'Copy'")
    assert browser.console_errors() == []


def test_the_keyboard_reads_the_curves_and_presses_the_toggles(browser, page):
    open_page(browser, page)
    best, other = (label.partition("-")[0] for label in browser.each(f"{TASK} .legend button"))
    toggles = f"{TASK} :is(td button, .legend button)"
    browser.each(f"{TASK} td button", "one.focus()")
    browser.press("Tab")
    assert reading(browser) == (best, "9,000", "900")
    browser.press("ArrowLeft", "ArrowDown")
    assert reading(browser) == (other, "8,100", "162")
    browser.press("Home", "ArrowRight")
    assert reading(browser) == (other, "1,800", "36")

    assert browser.each(toggles, "one.ariaPressed") == ["false"] * 4
    browser.press("Tab", "Tab", "Tab", "Enter")
    assert browser.each(toggles, "one.ariaPressed") == ["false", "true"] * 2
    browser.wait_for(f"[...document.querySelectorAll('{TASK} .trace')].some(one => one.style.opacity === '0.15')")
    browser.press("Enter")
    assert browser.each(toggles, "one.ariaPressed") == ["false"] * 4

    browser.each("#all-tasks .chart", "one.focus()")
    browser.press("Home")
    assert browser.each("#all-tasks .readout") == ["learningRate 0.2\nscore above 0.00\n100% of runs (100% to 100%)"]
    assert browser.console_errors() == []


def test_videos_are_named_show_a_poster_and_join_those_that_play(browser, page):
    open_page(browser, page)
    captions = [f"seed 0 · {OBJECTIVE} 450 at step 4.5k", f"seed 1 · {OBJECTIVE} 900 at step 9k"]
    assert browser.each("figcaption") == captions
    assert all(f"seed {seed}" in name for seed, name in enumerate(browser.each("video", "one.ariaLabel")))
    assert browser.each("video", "one.poster.slice(0, 27)") == ["data:image/jpeg;base64,/9j/"] * 2

    browser.value("document.querySelector('video').play()")
    browser.click(*browser.centre("[data-play]"))
    browser.wait_for("[...document.querySelectorAll('video')].every(one => !one.paused && one.currentTime > 0)")
    browser.wait_for("document.querySelector('[data-play]').ariaPressed === 'true'")
    browser.click(*browser.centre("[data-play]"))
    browser.wait_for("document.querySelector('[data-play]').ariaPressed === 'false'")
    assert browser.each("video", "one.paused") == [True, True]


def brightness(colour):
    return np.mean([float(part) for part in re.findall(r"[\d.]+", colour)[:3]])


def test_a_phone_in_dark_mode_shows_everything_legibly_and_a_tap_reads_a_curve(browser, page):
    open_page(browser, page, phone=True, dark=True)
    browser.each("details", "one.open = true")
    assert browser.value("[innerWidth, document.documentElement.scrollWidth]") == [390, 390]
    assert set(browser.each(".scroll", "one.scrollWidth <= one.clientWidth")) == {True}
    rights = browser.each("td, .dot, .axis span, button, video, .chart text", "one.getBoundingClientRect().right")
    assert max(rights) <= 390
    labels = ".chart :is(.xtick, .ytick) text, .axis span, .seeds > span"
    assert min(browser.each(labels, "one.getBoundingClientRect().height")) >= 12

    assert brightness(browser.each("body", "getComputedStyle(one).backgroundColor")[0]) < 40
    assert min(map(brightness, browser.each(".chart text", "getComputedStyle(one).fill"))) > 150

    browser.tap(*on_line(browser, -1, 1))
    assert reading(browser)[1:] == ("9,000", "900")
    box = browser.each(READOUT, "one.getBoundingClientRect().toJSON()")[0]
    assert box["left"] >= 0 and box["right"] <= 390
    keep_screenshot(browser, "phone-dark")
    assert browser.console_errors() == []
