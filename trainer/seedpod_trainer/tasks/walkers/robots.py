"""The constants that define each walking task."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Robot:
    """One walker. It earns `alive_bonus` on a step when it is upright, and -1 when it is not."""

    model: str
    """Its MJCF file in `pybullet_data`."""
    gears: dict[str, float]
    """Each motor's joint, in the order of the actions, and its torque at full action before `power`."""
    power: float
    feet: tuple[str, ...]
    """The links whose contact with the floor is observed."""
    min_height: float = -np.inf
    max_pitch: float = np.inf
    """It counts as fallen at or below `min_height`, and at or beyond this pitch."""
    off_floor: tuple[str, ...] = ()
    """Those of `feet` that must not touch the floor."""
    alive_bonus: float = 1.0
    ends_on_fall: bool = True
    effort_weight: float = 1.0
    rest_height: float | None = None
    """The height that is observed as zero. By default, the torso's at the start of the episode."""
    torque_type: type = np.float64
    """The precision in which torques are computed, as in the public task. Walking is chaotic, so rounding matters."""
    centre_weights: dict[str, float] | None = None
    """Links and weights whose weighted sum of centres equals the sum over all links, which is slower to read."""
    camera_distance: float = 3.0
    camera_height: float = 0.8


def _both_sides(gears: dict[str, float]) -> dict[str, float]:
    return {f"{side}_{joint}": gear for side in ("right", "left") for joint, gear in gears.items()}


_ANT_FEET = ("front_left_foot", "front_right_foot", "left_back_foot", "right_back_foot")

ROBOTS = {
    "AntBulletEnv-v0": Robot(
        model="ant.xml",
        gears={f"{joint}_{leg}": 100 for leg in (1, 2, 3, 4) for joint in ("hip", "ankle")},
        power=2.5,
        feet=_ANT_FEET,
        min_height=0.26,
        # Hips and their stubs lie evenly round the torso, so two opposite stubs stand for all.
        # A thigh's centre lies half-way from hip to ankle, so it stands for both too.
        centre_weights={"front_left_leg": 2, "left_back_leg": 2}
        | {f"aux_{leg}": 3 for leg in (1, 2, 3, 4)}
        | dict.fromkeys(_ANT_FEET, 1),
        camera_distance=3.4,
        camera_height=0.4,
    ),
    "HalfCheetahBulletEnv-v0": Robot(
        model="half_cheetah.xml",
        gears={"bthigh": 120, "bshin": 90, "bfoot": 60, "fthigh": 140, "fshin": 60, "ffoot": 30},
        power=0.9,
        feet=("ffoot", "fshin", "fthigh", "bfoot", "bshin", "bthigh"),
        max_pitch=1.0,
        off_floor=("fshin", "fthigh", "bshin", "bthigh"),
        ends_on_fall=False,
        camera_height=0.5,
    ),
    "HopperBulletEnv-v0": Robot(
        model="hopper.xml",
        gears={"thigh_joint": 100, "leg_joint": 100, "foot_joint": 100},
        power=0.75,
        feet=("foot",),
        min_height=0.8,
        max_pitch=1.0,
    ),
    "Walker2DBulletEnv-v0": Robot(
        model="walker2d.xml",
        gears={
            f"{part}{side}_joint": gear
            for side in ("", "_left")
            for part, gear in {"thigh": 100, "leg": 100, "foot": 30}.items()
        },
        power=0.4,
        feet=("foot", "foot_left"),
        min_height=0.8,
        max_pitch=1.0,
    ),
    "HumanoidBulletEnv-v0": Robot(
        model="humanoid_symmetric.xml",
        gears={"abdomen_z": 100, "abdomen_y": 100, "abdomen_x": 100}
        | _both_sides({"hip_x": 100, "hip_z": 100, "hip_y": 300, "knee": 200})
        | _both_sides({"shoulder1": 75, "shoulder2": 75, "elbow": 75}),
        power=0.41,
        feet=("right_foot", "left_foot"),
        min_height=0.78,
        alive_bonus=2.0,
        effort_weight=4.25,
        rest_height=0.8,
        torque_type=np.float32,
    ),
}
