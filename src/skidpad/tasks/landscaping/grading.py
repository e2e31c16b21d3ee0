"""How far a bed is from its target. Sums are kept by bands of rows, so that a step redoes only those that changed."""

import numpy as np

from skidpad.engine.kernel import f32, kernel
from skidpad.engine.maths import index
from skidpad.engine.trees import Tree
from skidpad.worlds.soil import CELL, SIDE, UNIT

BED_HEIGHT = 0.16  # m
TOLERANCE = 20_000  # micrometres
BANDS, BAND = 16, 5  # a band is a row of the global map


class Plans(Tree):
    """For each slot."""

    targets: np.ndarray  # grids
    sums: np.ndarray  # (slots, BANDS, 3): the errors' sizes, the excesses, and the cells within tolerance
    means: np.ndarray  # (slots, 2, BANDS * BANDS): the global maps of the bed and of its target
    first: int  # the grading cells are these rows and columns of a grid, up to but without `stop`
    stop: int


class Grade(Tree):
    error: float  # m, the mean size
    excess: float  # m^3 above the target
    within: float  # the share of cells


@kernel
def grade(plans: Plans, slot: int, heights: np.ndarray, first_row: float, last_row: float) -> Grade:
    """After the rows from `first_row` to `last_row` have changed."""
    sums, target = plans.sums[slot], plans.targets[slot]
    for band in range(index((first_row - 1.0) * 0.2 + 0.01, BANDS), index((last_row - 1.0) * 0.2 + 0.01, BANDS) + 1):
        shrink(heights, band, plans.means[slot, 0])
        error, excess, within = np.int32(0), np.int32(0), np.int32(0)
        for row in range(max(1 + band * BAND, plans.first), min(1 + (band + 1) * BAND, plans.stop)):
            ours, theirs = heights[row * SIDE + plans.first :], target[row * SIDE + plans.first :]
            for i in range(np.uint64(plans.stop - plans.first)):
                gap = np.int32(ours[i] - theirs[i])
                size = np.int32(abs(gap))
                error, excess = np.int32(error + size), np.int32(excess + np.int32(max(gap, np.int32(0))))
                within = np.int32(within + np.int32(size <= TOLERANCE))
        sums[band, 0], sums[band, 1], sums[band, 2] = error, excess, within
    errors, excesses, count = 0, 0, 0
    for band in range(BANDS):
        errors, excesses, count = errors + sums[band, 0], excesses + sums[band, 1], count + sums[band, 2]
    cells = f32((plans.stop - plans.first) * (plans.stop - plans.first))
    return Grade(f32(errors) * UNIT / cells, f32(excesses) * UNIT * CELL * CELL, f32(count) / cells)


@kernel
def shrink(grid: np.ndarray, band: int, means: np.ndarray) -> None:
    """Set a row of a global map, in metres."""
    rows = grid[(1 + band * BAND) * SIDE + 1 :]
    for column in range(BANDS):
        total = 0
        for i in range(BAND):
            for j in range(BAND):
                total += rows[np.uint64(i * SIDE + column * BAND + j)]
        means[band * BANDS + column] = f32(total) * UNIT / f32(BAND * BAND)
