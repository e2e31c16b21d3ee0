"""Draws the synthetic tire data."""

import pandas as pd

from skidpad.common.files import write
from skidpad.study.folder import TIRE_DATA
from skidpad.tires.physics import Sampling, draw_samples


def run(sampling: Sampling) -> None:
    write(TIRE_DATA, pd.DataFrame(draw_samples(sampling)).to_parquet())
