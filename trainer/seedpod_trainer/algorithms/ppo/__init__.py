"""Proximal policy optimisation (Schulman et al. 2017).

`algorithm.py` is what the training loop sees. `learner.py` turns a rollout into samples
(`samples.py`, `advantages.py`), deals them into `minibatches.py`, and has `update.py` take the gradient steps on the
losses in `losses.py`. `state.py` is what lasts from one update to the next.
"""
