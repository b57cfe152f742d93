"""What a user can ask for, as pydantic models, and how it is read from files.

A spec is one such model: a study, a run's `train` block, or a block of settings inside them. The same models give
validation, the CRDs' schemas and the reference page. Start at `study.py` and `train.py`; `files.py` loads them.
"""
