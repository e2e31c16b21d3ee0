"""Draws the synthetic tire data."""

from pathlib import Path

import pandas as pd

from skidpad.common.files import write
from skidpad.tires.physics import Sampling, draw_samples


def write_samples(sampling: Sampling, path: Path) -> None:
    write(path, pd.DataFrame(draw_samples(sampling)).to_parquet())
