"""The tasks `ALE/NAME-v5`: Atari games with the usual preprocessing (Mnih et al. 2015, Machado et al. 2018)."""

from typing import Any

import gymnasium
import numpy as np
from PIL import Image

from seedpod_core.errors import InputError
from seedpod_core.spec.presets import ATARI_PREFIX
from seedpod_core.spec.suggestions import closest

_SIDE = 84
_FRAMES_PER_STEP = 4
_MAX_IDLE_FRAMES = 30
_MAX_STEPS = 27_000  # 30 minutes of play


def check_game(task: str) -> None:
    try:
        import ale_py
    except ModuleNotFoundError:
        raise InputError(f"task: {task} needs the Atari games: pip install 'seedpod[atari]'.") from None
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)  # or each copy prints a banner
    games = [name for name in gymnasium.registry if name.startswith(ATARI_PREFIX)]
    if task not in games:
        meant = closest(task, games, cutoff=0.6)
        raise InputError(f"task: there is no Atari game {task!r}." + (f" Did you mean {meant!r}?" if meant else ""))


def make_game(
    task: str,
    /,
    mode: int | None = None,
    difficulty: int | None = None,
    repeat_action_probability: float = 0.25,
    full_action_space: bool = False,
    render_mode: str | None = None,
) -> gymnasium.Env[Any, Any]:
    """The arguments are ale-py's."""
    check_game(task)
    emulator = gymnasium.make(
        task,
        mode=mode,
        difficulty=difficulty,
        repeat_action_probability=repeat_action_probability,
        full_action_space=full_action_space,
        render_mode=render_mode,
        obs_type="ram",  # the cheapest, since the screen is read only where it is needed
        frameskip=1,
        disable_env_checker=True,
    )
    return gymnasium.wrappers.TimeLimit(AtariGame(emulator.unwrapped), _MAX_STEPS)


class AtariGame(gymnasium.Wrapper[Any, Any, Any, Any]):
    """A step is four frames, seen as one grey 84 x 84 image. An episode is a whole game, with its true score.

    A game starts after a random pause. FIRE is pressed at the start of each life, as some games wait for it for ever.
    """

    def __init__(self, emulator: Any) -> None:
        super().__init__(emulator)
        self.observation_space = gymnasium.spaces.Box(0, 255, (_SIDE, _SIDE, 1), np.uint8)
        self.metadata = emulator.metadata | {"render_fps": 60 // _FRAMES_PER_STEP}
        self._ale = emulator.ale
        self._screens = np.zeros((2, *self._ale.getScreenDims()), np.uint8)
        meanings = emulator.get_action_meanings()
        self._fire = meanings.index("FIRE") if "FIRE" in meanings else 0
        self._lives = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self.env.reset(seed=seed, options=options)
        for _ in range(self.np_random.integers(_MAX_IDLE_FRAMES + 1)):
            self.env.step(0)
        self._lives = self._ale.lives()
        self._repeat(self._fire)
        return self._observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        lost_life = self._ale.lives() < self._lives
        self._lives = self._ale.lives()
        reward, terminated, truncated = self._repeat(self._fire if lost_life else action)
        return self._observe(), reward, terminated, truncated, {}

    def _repeat(self, action: Any) -> tuple[float, bool, bool]:
        total = 0.0
        for frame in range(_FRAMES_PER_STEP):
            _, reward, terminated, truncated, _ = self.env.step(action)
            total += float(reward)
            if frame >= _FRAMES_PER_STEP - 2:
                self._ale.getScreenGrayscale(self._screens[frame % 2])
            if terminated or truncated:
                break
        return total, terminated, truncated

    def _observe(self) -> np.ndarray:
        """The brighter of the last two frames at each pixel, since games draw some objects in every other frame."""
        screen = Image.fromarray(np.maximum(self._screens[0], self._screens[1]))
        return np.asarray(screen.resize((_SIDE, _SIDE), Image.Resampling.BOX))[..., None]
