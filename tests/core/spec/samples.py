"""A study file and random values that the spec's tests share."""

import yaml
from hypothesis import strategies as st

STUDY_YAML = """\
apiVersion: seedpod.dev/v1alpha1
kind: Study
metadata:
  name: kuka
spec:
  output: résultats/kuka 🌱
  train:
    task: kuka
    steps: 2000000
    network:
      policyLayers: [64, 32]
      valueLayers: [64, 32]
    ppo:
      learningRate: 0.0003
    environment:
      args:
        step_cost: 0.0001
  seeds: 4
  search:
    parameters:
      ppo.entropyWeight: [0.0001, 0.01]
"""


STUDY_DATA = yaml.safe_load(STUDY_YAML)


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=8), inner, max_size=3),
    max_leaves=8,
)


def edited_study(*pairs):
    """The study with some text replaced. The arguments alternate between old and new."""
    text = STUDY_YAML
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return text
