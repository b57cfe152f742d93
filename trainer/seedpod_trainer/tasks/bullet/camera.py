"""Rendering a simulation without a display.

PyBullet's software renderer spends most of its time on the floor, and draws it with a shimmer. So it is given only the
bodies to draw, and the floor, its shadows and the sky are painted here.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seedpod_trainer.tasks.bullet.engine import bullet

WIDTH = 480
HEIGHT = 368
_FIELD_OF_VIEW = 40
_LIGHT_DIRECTION = np.array([0.35, -0.45, 1.0])
_SHADOW_PIXELS = 192
_SUN_DISTANCE = 40.0
_SKY_COLOUR = np.array([226, 234, 243], np.float32)
_TILE_COLOURS = np.array([[206, 214, 224], [168, 181, 198]], np.float32)
# The floor's colours come from a table with a row for each level of visibility and a column for each of darkness.
_VISIBILITY_LEVELS = 128
_DARKNESS_LEVELS = 256
_MAX_DARKNESS = 4  # a light tile is 0, a dark one 1, and a shadow adds to that
_LEVELS_PER_DARKNESS = (_DARKNESS_LEVELS - 1) // _MAX_DARKNESS
_SHADOW_DARKNESS = 1.6


class _FloorPixels(NamedTuple):
    """Where each pixel meets the floor. It is the same in every frame, as the camera moves with its target."""

    points: np.ndarray
    """[2, HEIGHT, WIDTH]: x and y, in tiles from the target."""
    spans: np.ndarray
    """[2, HEIGHT, WIDTH]: how many tiles the pixel covers along x and y."""
    visibility: np.ndarray
    """[HEIGHT, WIDTH]: from 1 nearby to 0 far away, where the floor fades into the sky."""


def hide(client: int, body: int) -> None:
    """Leave a floor out of the renderer's work. Its physics stay."""
    bullet.changeVisualShape(body, -1, rgbaColor=(1, 1, 1, 0), physicsClientId=client)


class Camera:
    """Looks from a fixed direction at a point `height` above a floor, and follows it along x and y."""

    def __init__(
        self, distance: float, yaw: float, pitch: float, height: float, floor: float = 0.0, shadows: bool = True
    ) -> None:
        self.distance = distance
        self.yaw = yaw
        self.pitch = pitch
        self.height = height
        self.floor = floor
        self.shadows = shadows
        self._tile_size = distance / 5
        self._shadow_span = distance * 1.2

    def render(self, client: int, x: float, y: float) -> np.ndarray:
        """A frame [HEIGHT, WIDTH, 3] of uint8, centred on the point above (x, y)."""
        projection = bullet.computeProjectionMatrixFOV(_FIELD_OF_VIEW, WIDTH / HEIGHT, 0.1, 100)
        pixels, is_body = _draw_bodies(client, WIDTH, HEIGHT, self._view_matrix(x, y), projection)
        frame = self._paint_background(client, x, y)
        frame[is_body] = pixels[is_body][:, :3]
        return frame

    def _view_matrix(self, x: float, y: float) -> Sequence[float]:
        target = (x, y, self.floor + self.height)
        return bullet.computeViewMatrixFromYawPitchRoll(target, self.distance, self.yaw, self.pitch, 0, 2)

    def _sun_view_matrix(self, x: float, y: float) -> Sequence[float]:
        target = np.array([x, y, self.floor + self.height])
        sun = target + _LIGHT_DIRECTION / np.linalg.norm(_LIGHT_DIRECTION) * _SUN_DISTANCE
        return bullet.computeViewMatrix(sun, target, (0, 1, 0))

    @cached_property
    def _floor_pixels(self) -> _FloorPixels:
        to_world = np.linalg.inv(np.reshape(self._view_matrix(0, 0), (4, 4)))
        pixel_size = np.tan(np.radians(_FIELD_OF_VIEW / 2)) / (HEIGHT / 2)
        right, up = np.meshgrid(np.arange(WIDTH) - WIDTH / 2, HEIGHT / 2 - np.arange(HEIGHT))
        rays = np.stack([right * pixel_size, up * pixel_size, -np.ones_like(up)], axis=-1) @ to_world[:3, :3]
        eye = to_world[3]
        descent = np.maximum(-rays[..., 2], 1e-3)  # rays above the horizon land very far away
        depth = (eye[2] - self.floor) / descent
        hits = eye[:2] + rays[..., :2] * depth[..., None]
        points = np.moveaxis(hits, -1, 0) / self._tile_size
        spans = np.abs(np.gradient(points, axis=1)) + np.abs(np.gradient(points, axis=2)) + 1e-6
        visibility = np.exp(-((depth / (4 * self.distance)) ** 2))
        return _FloorPixels(points.astype(np.float32), spans.astype(np.float32), visibility.astype(np.float32))

    @cached_property
    def _shadow_lookup(self) -> tuple[np.ndarray, np.ndarray]:
        """The frame's pixels that the shadow map covers, and the map's pixel for each, both as flat indices."""
        x, y = self._floor_pixels.points.reshape(2, -1) * self._tile_size
        on_floor = np.stack([x, y, np.full_like(x, self.floor), np.ones_like(x)], axis=1)
        from_sun = on_floor @ np.reshape(self._sun_view_matrix(0, 0), (4, 4))
        scale = _SUN_DISTANCE / -from_sun[:, 2] / self._shadow_span * _SHADOW_PIXELS
        column = _SHADOW_PIXELS / 2 + from_sun[:, 0] * scale
        row = _SHADOW_PIXELS / 2 - from_sun[:, 1] * scale
        inside = (np.minimum(column, row) >= 0) & (np.maximum(column, row) < _SHADOW_PIXELS) & (scale > 0)
        map_pixels = row[inside].astype(int) * _SHADOW_PIXELS + column[inside].astype(int)
        return np.flatnonzero(inside), map_pixels

    @cached_property
    def _palette(self) -> tuple[np.ndarray, np.ndarray]:
        """The flattened table of colours, and where each pixel's row of it starts."""
        light, dark = _TILE_COLOURS
        darkness = np.linspace(0, _MAX_DARKNESS, _DARKNESS_LEVELS)[:, None]
        visibility = np.linspace(0, 1, _VISIBILITY_LEVELS)[:, None, None]
        floor = light + (dark - light) * darkness
        colours = _SKY_COLOUR + (floor - _SKY_COLOUR) * visibility
        rows = np.rint(self._floor_pixels.visibility * (_VISIBILITY_LEVELS - 1)).astype(np.int32)
        return colours.reshape(-1, 3).astype(np.uint8), rows * _DARKNESS_LEVELS

    def _paint_background(self, client: int, x: float, y: float) -> np.ndarray:
        """The sky, and the tiled floor with its shadows."""
        points, spans, _ = self._floor_pixels
        # A square wave along each axis, with edges as soft as the pixel is wide. Their product is the checkerboard.
        target_in_tiles = np.array([x, y], np.float32)[:, None, None] / self._tile_size
        periods = (points + target_in_tiles) / 2
        triangle_waves = np.abs(periods - np.floor(periods) - 0.5) * 4 - 1
        waves = np.clip(triangle_waves / spans, -1, 1)
        darkness = (waves[0] * waves[1] + 1) / 2
        if self.shadows:
            frame_pixels, map_pixels = self._shadow_lookup
            shadow = self._shadow_map(client, x, y).reshape(-1)[map_pixels]
            darkness.reshape(-1)[frame_pixels] += _SHADOW_DARKNESS * shadow
        colours, row_starts = self._palette
        columns = (darkness * _LEVELS_PER_DARKNESS).astype(np.int32)
        return colours.take(row_starts + columns, axis=0)

    def _shadow_map(self, client: int, x: float, y: float) -> np.ndarray:
        """The bodies' silhouette as the sun sees it, from 0 to 1, blurred a little."""
        angle = 2 * np.degrees(np.arctan(self._shadow_span / 2 / _SUN_DISTANCE))
        projection = bullet.computeProjectionMatrixFOV(angle, 1, _SUN_DISTANCE / 2, _SUN_DISTANCE * 2)
        _, is_body = _draw_bodies(client, _SHADOW_PIXELS, _SHADOW_PIXELS, self._sun_view_matrix(x, y), projection)
        covered: np.ndarray = is_body.astype(np.float32)
        for axis in (0, 1, 0, 1):
            covered = (np.roll(covered, 1, axis) + covered + np.roll(covered, -1, axis)) / 3
        return covered


def _draw_bodies(
    client: int, width: int, height: int, view: Sequence[float], projection: Sequence[float]
) -> tuple[np.ndarray, np.ndarray]:
    """The bodies' colours, and which pixels show one."""
    _, _, colours, _, body_ids = bullet.getCameraImage(
        width,
        height,
        view,
        projection,
        lightDirection=_LIGHT_DIRECTION.tolist(),
        lightAmbientCoeff=0.5,
        lightDiffuseCoeff=0.55,
        renderer=bullet.ER_TINY_RENDERER,
        physicsClientId=client,
    )
    rgba = np.asarray(colours, np.uint8).reshape(height, width, 4)
    is_body = np.reshape(body_ids, (height, width)) >= 0
    return rgba, is_body
