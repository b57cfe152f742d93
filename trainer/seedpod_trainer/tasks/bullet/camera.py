"""Pictures of a simulation, made without a display.

PyBullet's software renderer spends most of its time on the floor, and draws it with a shimmer. So it is given only the
bodies to draw, and the floor, its shadows and the sky are painted here.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from seedpod_trainer.tasks.bullet.engine import bullet

WIDTH, HEIGHT = 480, 368
_FIELD_OF_VIEW = 40
_LIGHT = np.array([0.35, -0.45, 1.0])
_SHADOW_PIXELS = 192
_SUN_DISTANCE = 40.0
_SKY = np.array([226, 234, 243], np.float32)
_TILES = np.array([[206, 214, 224], [168, 181, 198]], np.float32)


def hide(client: int, body: int) -> None:
    """Leave a floor out of the renderer's work. Its physics stay."""
    bullet.changeVisualShape(body, -1, rgbaColor=(1, 1, 1, 0), physicsClientId=client)


class Camera:
    """Looks from a fixed direction at a point `height` above a floor, and follows it along x and y."""

    def __init__(
        self, distance: float, yaw: float, pitch: float, height: float, floor: float = 0.0, shadows: bool = True
    ) -> None:
        self.distance, self.yaw, self.pitch, self.height, self.floor = distance, yaw, pitch, height, floor
        self.shadows = shadows
        self._tile = distance / 5
        self._shadow_span = distance * 1.2

    def picture(self, client: int, x: float, y: float) -> np.ndarray:
        """[HEIGHT, WIDTH, 3] uint8."""
        lens = bullet.computeProjectionMatrixFOV(_FIELD_OF_VIEW, WIDTH / HEIGHT, 0.1, 100)
        pixels, drawn = _draw(client, WIDTH, HEIGHT, self._view(x, y), lens)
        picture = self._backdrop(client, x, y)
        picture[drawn] = pixels[drawn][:, :3]
        return picture

    def _view(self, x: float, y: float) -> Sequence[float]:
        target = (x, y, self.floor + self.height)
        return bullet.computeViewMatrixFromYawPitchRoll(target, self.distance, self.yaw, self.pitch, 0, 2)

    def _sun_view(self, x: float, y: float) -> Sequence[float]:
        target = np.array([x, y, self.floor + self.height])
        return bullet.computeViewMatrix(target + _LIGHT / np.linalg.norm(_LIGHT) * _SUN_DISTANCE, target, (0, 1, 0))

    @cached_property
    def _ground(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each pixel: the floor's x and y in tiles from the target, the tiles it spans, and the air's clearness."""
        to_world = np.linalg.inv(np.reshape(self._view(0, 0), (4, 4)))
        pixel = np.tan(np.radians(_FIELD_OF_VIEW / 2)) / (HEIGHT / 2)
        right, up = np.meshgrid(np.arange(WIDTH) - WIDTH / 2, HEIGHT / 2 - np.arange(HEIGHT))
        rays = np.stack([right * pixel, up * pixel, -np.ones_like(up)], axis=-1) @ to_world[:3, :3]
        reach = (to_world[3, 2] - self.floor) / np.maximum(-rays[..., 2], 1e-3)
        points = np.moveaxis(to_world[3, :2] + rays[..., :2] * reach[..., None], -1, 0) / self._tile
        spans = np.abs(np.gradient(points, axis=1)) + np.abs(np.gradient(points, axis=2)) + 1e-6
        clearness = np.exp(-((reach / (4 * self.distance)) ** 2))
        return points.astype(np.float32), spans.astype(np.float32), clearness.astype(np.float32)

    @cached_property
    def _shadow_lookup(self) -> tuple[np.ndarray, np.ndarray]:
        """The pixels whose floor the sun's picture covers, and where in that picture each falls."""
        x, y = self._ground[0].reshape(2, -1) * self._tile
        seen = np.stack([x, y, np.full_like(x, self.floor), np.ones_like(x)], axis=1)
        seen = seen @ np.reshape(self._sun_view(0, 0), (4, 4))
        scale = _SUN_DISTANCE / -seen[:, 2] / self._shadow_span * _SHADOW_PIXELS
        column, row = _SHADOW_PIXELS / 2 + seen[:, 0] * scale, _SHADOW_PIXELS / 2 - seen[:, 1] * scale
        inside = (np.minimum(column, row) >= 0) & (np.maximum(column, row) < _SHADOW_PIXELS) & (scale > 0)
        return np.flatnonzero(inside), row[inside].astype(int) * _SHADOW_PIXELS + column[inside].astype(int)

    @cached_property
    def _palette(self) -> tuple[np.ndarray, np.ndarray]:
        """Colours by the air's clearness and the floor's darkness, and each pixel's first entry in that table."""
        darkness = np.linspace(0, 4, 256)[:, None]
        floor = _TILES[0] + (_TILES[1] - _TILES[0]) * darkness
        colours = _SKY + (floor - _SKY) * np.linspace(0, 1, 128)[:, None, None]
        return colours.reshape(-1, 3).astype(np.uint8), np.rint(self._ground[2] * 127).astype(np.int32) * 256

    def _backdrop(self, client: int, x: float, y: float) -> np.ndarray:
        points, spans, _ = self._ground
        # A square wave along each axis, with edges as soft as the pixel is wide. Their product is the checkerboard.
        half_periods = (points + np.array([x, y], np.float32)[:, None, None] / self._tile) / 2
        waves = np.clip((np.abs(half_periods - np.floor(half_periods) - 0.5) * 4 - 1) / spans, -1, 1)
        darkness = (waves[0] * waves[1] + 1) / 2
        if self.shadows:
            pixels, sources = self._shadow_lookup
            darkness.reshape(-1)[pixels] += 1.6 * self._shadows(client, x, y).reshape(-1)[sources]
        colours, first_entries = self._palette
        return colours.take(first_entries + (darkness * 63).astype(np.int32), axis=0)

    def _shadows(self, client: int, x: float, y: float) -> np.ndarray:
        angle = 2 * np.degrees(np.arctan(self._shadow_span / 2 / _SUN_DISTANCE))
        lens = bullet.computeProjectionMatrixFOV(angle, 1, _SUN_DISTANCE / 2, _SUN_DISTANCE * 2)
        covered: np.ndarray = _draw(client, _SHADOW_PIXELS, _SHADOW_PIXELS, self._sun_view(x, y), lens)[1].astype(
            np.float32
        )
        for axis in (0, 1, 0, 1):
            covered = (np.roll(covered, 1, axis) + covered + np.roll(covered, -1, axis)) / 3
        return covered


def _draw(
    client: int, width: int, height: int, view: Sequence[float], lens: Sequence[float]
) -> tuple[np.ndarray, np.ndarray]:
    """The bodies' colours, and which pixels show one."""
    _, _, colours, _, bodies = bullet.getCameraImage(
        width,
        height,
        view,
        lens,
        lightDirection=_LIGHT.tolist(),
        lightAmbientCoeff=0.5,
        lightDiffuseCoeff=0.55,
        renderer=bullet.ER_TINY_RENDERER,
        physicsClientId=client,
    )
    return np.asarray(colours, np.uint8).reshape(height, width, 4), np.reshape(bodies, (height, width)) >= 0
