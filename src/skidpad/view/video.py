"""Writes frames to a GIF or an MP4 as they come, so that a long video needs no more memory than a short one."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import imageio_ffmpeg
import numpy as np

from skidpad.common.errors import InputError
from skidpad.common.files import atomic
from skidpad.view.frames import SIZE

# A palette for each GIF frame; one for the whole video would keep every frame in memory.
_PALETTE = "split[a][b];[a]palettegen=stats_mode=single:max_colors=64[p];[b][p]paletteuse=new=1:dither=none"
_FORMATS: dict[str, dict[str, Any]] = {
    ".mp4": {"codec": "libx264", "quality": 7, "output_params": ["-f", "mp4", "-preset", "veryfast"]},
    ".gif": {"codec": "gif", "pix_fmt_out": "pal8", "quality": None, "output_params": ["-f", "gif", "-vf", _PALETTE]},
}


def check_video_path(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"a video's name must end in {' or '.join(_FORMATS)}, not '{path.name}'")


def write_video(path: Path, frames: Iterable[np.ndarray], rate: float) -> None:
    check_video_path(path)
    with atomic(path) as partial:
        # Absolute, or ffmpeg would take a name such as "http:..." for an address.
        writer = imageio_ffmpeg.write_frames(
            str(partial.resolve()), SIZE, fps=rate, ffmpeg_log_level="error", **_FORMATS[path.suffix.lower()]
        )
        writer.send(None)
        try:
            for frame in frames:
                writer.send(frame)
        finally:
            writer.close()
