"""How far our results may lie from a framework's."""

from dataclasses import dataclass

ULP = 2.0**-23  # of float32, at 1


@dataclass(frozen=True)
class Tolerance:
    """An error may be as large as the sum of the two. The default allows none."""

    relative: float = 0  # a share of the value
    of_peak: float = 0  # a share of the output's largest magnitude, for sums that can cancel


EXACT = Tolerance()
# A product and a sum round once with FMA, and twice without.
ROUNDED_TWICE = Tolerance(of_peak=ULP)
ROUNDED_TWICE_F64 = Tolerance(of_peak=2.0**-52)
FUNCTION = Tolerance(relative=4 * ULP)  # exp, sigmoid, tanh, log, erf and atan
SINE = Tolerance(of_peak=2e-7)  # and cosine
POWER = Tolerance(relative=1e-5)

# Each of these is about twice its family's largest error on any instruction set or backend, which
# leaves room for another order of summation. check-cases prints the share that is used.
ACTIVATION = Tolerance(of_peak=2 * ULP)
CELL = Tolerance(of_peak=6 * ULP)
CONV = Tolerance(of_peak=6 * ULP)
DEEP_CONV = Tolerance(of_peak=32 * ULP)  # more than 100 products in a sum
DENSE = Tolerance(of_peak=4 * ULP)
DEEP_DENSE = Tolerance(of_peak=32 * ULP)  # more than 100 inputs
FORMULA = Tolerance(of_peak=4 * ULP)
LAYER_NORM = Tolerance(of_peak=4 * ULP)
LOG_SOFTMAX = Tolerance(of_peak=2 * ULP)
NETWORK = Tolerance(of_peak=6 * ULP)
OPTIMISER = Tolerance(of_peak=6 * ULP)
POOL = Tolerance(of_peak=4 * ULP)
LARGE_POOL = Tolerance(of_peak=10 * ULP)  # hundreds of taps
RECURRENT = Tolerance(of_peak=24 * ULP)
SOFTMAX = Tolerance(relative=6 * ULP)
SUM = Tolerance(of_peak=4 * ULP)
