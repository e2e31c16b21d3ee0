"""How a policy looks at images: at half size and in grey, through a small convolutional network."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy.lib.stride_tricks import sliding_window_view

from skidpad.common.errors import InputError
from skidpad.engine.kernel import compile_entry, f32

_ROWS = _COLUMNS = _FRAMES = 0  # given to each compiled copy of `_shrink`, so that its strides are constants


class Eye(NamedTuple):
    """Sizes are the image's own, before it is halved."""

    rows: int
    columns: int
    frames: int
    gauges: int
    panel_row: int  # the convolutions see the view above it
    panel_column: int  # from here on, the dashboard below it goes straight to the perceptron

    @property
    def size(self) -> int:
        return self.rows // 2 * (self.columns // 2) * self.frames + self.gauges

    def encode(self, observation: Any) -> np.ndarray:
        """A row of `size` numbers for each observation: the shrunken frames, then the gauges."""
        if isinstance(observation, dict) != bool(self.gauges):
            raise InputError(f"this policy needs {'a dict of image and state' if self.gauges else 'an image alone'}")
        images = np.asarray(observation["image"] if self.gauges else observation)
        shape = (self.rows, self.columns, 3 * self.frames)
        if images.shape[-3:] != shape or images.dtype != np.uint8:
            raise InputError(f"this policy needs uint8 images of shape {shape}, not {images.dtype} of {images.shape}")
        rows = np.empty((*images.shape[:-3], self.size), np.float32)
        flat = np.ascontiguousarray(images).reshape(-1, np.prod(shape))
        _compiled(self.rows, self.columns, self.frames)(
            flat, np.empty(6 * self.columns * self.frames, np.float32), rows.reshape(-1, self.size)
        )
        if self.gauges:
            rows[..., -self.gauges :] = observation["state"]
        return rows

    def split(self, rows: Any) -> tuple[Any, Any, Any]:
        """Encoded rows, as arrays or tensors, to the view (n, rows, columns, frames), dashboard and gauges."""
        pixels = self.size - self.gauges
        images = rows[:, :pixels].reshape(len(rows), self.rows // 2, self.columns // 2, self.frames)
        panel = images[:, self.panel_row // 2 :, self.panel_column // 2 :].reshape(len(rows), -1)
        return images[:, : self.panel_row // 2], panel, rows[:, pixels:]


def convolve(images: np.ndarray, weight: np.ndarray, bias: np.ndarray, stride: int) -> np.ndarray:
    """With ReLU. Channels come last, and `weight` is (rows, columns, inputs, outputs)."""
    windows = sliding_window_view(images, weight.shape[:3], axis=(1, 2, 3))[:, ::stride, ::stride, 0]
    return np.maximum(np.tensordot(windows, weight, 3) + bias, 0)


@cache
def _compiled(rows: int, columns: int, frames: int) -> Any:
    signature = (types.uint8[:, ::1], types.float32[::1], types.float32[:, ::1])
    return compile_entry(
        _shrink, signature, [rows, columns, frames], _ROWS=rows, _COLUMNS=columns, _FRAMES=frames
    ).entry_point


def _shrink(images: np.ndarray, sums: np.ndarray, out: np.ndarray) -> None:
    """The mean of each 2 x 2 square, with green counted twice, scaled to about -2 to 2. `sums` is scratch."""
    line, pixel = _COLUMNS * 3 * _FRAMES, 3 * _FRAMES
    for n in range(len(images)):
        for row in range(_ROWS // 2):
            lines, target = images[n, 2 * row * line :], out[n, row * (_COLUMNS // 2) * _FRAMES :]
            for i in range(line):
                sums[i] = np.int32(lines[i] + lines[line + i])
            for i in range(line - pixel - 2):  # at every byte, most of them unused, because that vectorises
                j = i + pixel
                sums[line + i] = sums[i] + sums[j] + sums[i + 2] + sums[j + 2] + f32(2) * (sums[i + 1] + sums[j + 1])
            for column in range(_COLUMNS // 2):
                for frame in range(_FRAMES):
                    total = sums[line + 2 * column * pixel + 3 * frame]
                    target[column * _FRAMES + frame] = total * f32(1 / 1024) - f32(2)
