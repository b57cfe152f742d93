"""Users' text stays text in the page, the terminal, the figures, the CSV and the commands."""

import csv
import io
import shlex
from html.parser import HTMLParser

import pytest

from seedpod.reports import report
from seedpod_core.orders import Outcome
from seedpod_core.spec.files import parse_assignments
from seedpod_core.spec.presets import resolve
from seedpod_core.spec.settings import with_settings
from tests.sdk.reports.outputs import stored

ODD_TEXTS = [
    "</style><script>alert(1)</script>",
    '=HYPERLINK("x")',
    "{{ 7*7 }} $x^$ \x1b[2J",
    "it's; -1",
    "true",
    "1e5",
]


@pytest.fixture(scope="module")
def odd_text_results(tmp_path_factory):
    def curve(run, step):
        return Outcome(status="invalid", error=ODD_TEXTS[0]) if run.seed else -1.5

    search = {"parameters": {"environment.args.<b>": ODD_TEXTS}}
    train = {"task": "=m:<img src=x>", "network": {"policyLayers": [3]}, "ppo": {"learningRate": 1e-5}}
    return report(stored(tmp_path_factory.mktemp("it's <i>"), curve, seeds=2, search=search, train=train))


class ParsedPage(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, text):
        self.texts.append(text)


def test_users_text_stays_text_in_the_page_the_terminal_and_the_figures(odd_text_results, tmp_path):
    for page, scripts in ((ParsedPage(odd_text_results.html()), 2), (ParsedPage(odd_text_results._repr_html_()), 0)):
        assert set(ODD_TEXTS) <= set(page.texts)
        assert (page.tags.count("script"), page.tags.count("img")) == (scripts, 0)
    assert "\x1b" not in odd_text_results.table()
    assert all("<img" not in path.read_text().partition("-->")[2] for path in odd_text_results.save(tmp_path / "f.svg"))


def test_no_cell_of_the_csv_is_a_formula_and_numbers_stay_numbers(odd_text_results, tmp_path):
    rows = list(csv.DictReader(io.StringIO(odd_text_results.save(tmp_path / "r.csv")[0].read_text())))
    assert (rows[0]["score"], rows[0]["task"]) == ("-1.5", "'=m:<img src=x>")
    assert {row["environment.args.<b>"] for row in rows} == {f"'{v}" if v[0] == "=" else v for v in ODD_TEXTS}


def test_the_command_reproduces_each_configuration_exactly(odd_text_results):
    for config in odd_text_results.configs:
        _, _, task, _, _, _, steps, _, seed, *sets = shlex.split(config.command)
        given = with_settings({"task": task, "steps": steps, "seed": seed}, parse_assignments(sets[1::2]))
        assert resolve(given).plain() == config.train
