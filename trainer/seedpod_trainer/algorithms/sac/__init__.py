"""Soft actor-critic (Haarnoja et al. 2018), with a learned temperature.

`algorithm.py` is what the training loop sees. `learner.py` draws from the replay buffer, and has `update.py` take a
block of gradient steps on the losses in `losses.py`. `networks.py` describes the policy and the two critics, and
`state.py` is what lasts from one update to the next.
"""
