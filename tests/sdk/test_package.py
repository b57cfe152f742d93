"""The names that `import seedpod` gives, and what importing it costs."""

import pkgutil
import subprocess
import sys

import pytest

import seedpod


def test_every_exported_name_exists_and_is_documented():
    for name in set(seedpod.__all__) - {"__version__"}:
        assert getattr(seedpod, name).__doc__, name


def test_no_submodule_can_replace_an_exported_name():
    submodules = {module.name for module in pkgutil.iter_modules(seedpod.__path__)}
    assert submodules & set(seedpod.__all__) == {"cluster"}


def test_importing_seedpod_is_light():
    script = "import sys, seedpod; seedpod.load_policy; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"tensorflow", "pybullet", "gymnasium", "kubernetes", "pandas", "matplotlib"} & set(loaded)


@pytest.mark.parametrize(
    ("imports", "prefix"), [("gymnasium, seedpod", ""), ("seedpod, gymnasium", "seedpod.environments:")]
)
def test_gymnasium_can_make_the_kuka(imports, prefix):
    script = f"import {imports}; print(gymnasium.make('{prefix}KukaBulletEnv-v0').reset()[1])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "{'is_success': False}\n"
