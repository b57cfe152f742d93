"""The user's own algorithm: `algorithm: module:Class`.

`interface.py`, `networks.py` and `replay.py` are public, as `seedpod.Algorithm` and what goes with it. `adapter.py`
presents such a class to the training loop, after `checks.py` has found it sound. `attributes.py` finds what an instance
holds, `state.py` stores and restores it, and `plain_data.py` encodes the part of it that is plain data.
"""
