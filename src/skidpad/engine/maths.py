"""Float32 functions that inline. A call into libm would stop a lane loop from vectorising.

Each reduces its argument to a short interval and sums a Taylor series there. NaN goes through.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, overload

from skidpad.engine.kernel import f32, kernel
from skidpad.engine.trees import leafwise

PI = f32(math.pi)


@kernel
def clip(x: float, low: float, high: float) -> float:
    return low if x < low else high if x > high else x


clip_all = leafwise(clip)


@kernel
def finite_or_zero(x: float) -> float:
    return x if x - x == 0.0 else 0.0


@kernel
def flag(condition: bool) -> float:
    return 1.0 if condition else 0.0


@kernel
def index(x: float, size: int) -> int:
    """A float as an index that is always inside an array of `size`, even if the float is NaN."""
    return min(int(x if 0.0 < x < 1e9 else 0.0), size - 1)


@kernel
def nearest_whole(x: float) -> float:
    """For |x| under 4 million. At 1.5 * 2**23, float32 has no bits left for a fraction."""
    return (f32(x) + 12582912.0) - 12582912.0


@kernel
def exp(x: float) -> float:
    """Saturates beyond |x| = 80, which keeps later products clear of slow denormal numbers."""
    x = clip(x, -80.0, 80.0)
    n = nearest_whole(x * 1.4426950409)
    r = x - n * 0.693359375 + n * 2.12194440e-4  # ln 2 in two parts, the first exact
    series = 1.0 + r * (1.0 + r * (0.5 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040)))))))
    return series * _power_of_two(n)


@kernel
def gaussian(error: float, width: float) -> float:
    """1 at no error, 1/e at `width`."""
    return exp(-(error * error) / (width * width))


@kernel
def nearness(error: float, width: float) -> float:
    """1 - tanh(|error| / width): 1 at no error, and unlike `gaussian` still steep there."""
    return 2.0 / (1.0 + exp(2.0 * abs(error) / width))


@kernel
def log_cosh(x: float) -> float:
    """|x| - ln 2 + ln(1 + exp(-2|x|)), with the last logarithm as a series in atanh."""
    tail = exp(-2.0 * abs(x))
    t = tail / (2.0 + tail)
    q = t * t
    return (
        abs(x) - 0.6931471806 + 2.0 * t * (1.0 + q * (1 / 3 + q * (1 / 5 + q * (1 / 7 + q * (1 / 9 + q * (1 / 11))))))
    )


@kernel
def sincos(angle: float) -> tuple[float, float]:
    half_turns = nearest_whole(angle * 0.3183098862)
    r = angle - half_turns * 3.140625 - half_turns * 9.67653589793e-4  # pi in two parts, the first exact
    q = r * r
    sine = r + r * q * (-1 / 6 + q * (1 / 120 + q * (-1 / 5040 + q * (1 / 362880 + q * (-1 / 39916800)))))
    tail = 1 / 40320 + q * (-1 / 3628800 + q * (1 / 479001600))
    cosine = 1.0 + q * (-0.5 + q * (1 / 24 + q * (-1 / 720 + q * tail)))
    sign = 1.0 if 2.0 * nearest_whole(0.5 * half_turns) == half_turns else -1.0
    return sign * sine, sign * cosine


@kernel
def atan2(y: float, x: float) -> float:
    steep = abs(y) > abs(x)
    small, large = (abs(x), abs(y)) if steep else (abs(y), abs(x))
    wide = small > 0.4142135624 * large  # past 22.5 degrees, measure from the diagonal
    t = (small - large if wide else small) / (small + large if wide else large + 1e-37)
    q = t * t
    tail = 1 / 9 + q * (-1 / 11 + q * (1 / 13 + q * (-1 / 15)))
    angle = t + t * q * (-1 / 3 + q * (1 / 5 + q * (-1 / 7 + q * tail))) + (0.25 * PI if wide else 0.0)
    angle = 0.5 * PI - angle if steep else angle
    return math.copysign(PI - angle if x < 0.0 else angle, y)


def _power_of_two(n: float) -> float:
    return np.exp2(n)


@intrinsic
def _exponent_bits(_: Any, n: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # Adding 2**23 + 127 leaves the biased exponent in the lowest bits.
        (value,), integer = values, context.get_value_type(types.int32)
        bits = builder.bitcast(builder.fadd(value, value.type(2**23 + 127)), integer)
        return builder.bitcast(builder.shl(bits, integer(23)), value.type)

    return types.float32(types.float32), emit


overload(_power_of_two, jit_options={"forceinline": True})(lambda n: lambda n: _exponent_bits(n))
