"""The GPU image's pins. No test builds that image, which takes several GB."""

from importlib.metadata import distributions, requires
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]


def pins(file):
    lines = (ROOT / file).read_text().splitlines()
    return dict(line.split("==") for line in lines if not line.startswith("#"))


def test_it_pins_the_tested_tensorflow_and_all_that_its_cuda_extra_needs():
    gpu = pins("images/gpu.txt")
    assert gpu["tensorflow"] == pins("constraints.txt")["tensorflow-cpu"]
    installed = "tensorflow-cpu" if any(distributions(name="tensorflow-cpu")) else "tensorflow"
    needed = [Requirement(line) for line in requires(installed) if "and-cuda" in line]
    assert needed
    assert [each for each in needed if gpu.get(each.name, "0") not in each.specifier] == []
