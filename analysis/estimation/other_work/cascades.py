"""Responses of several stages, such as a supply's capacitor followed by a meter's filter."""

from enum import Enum

import numpy as np

from joulebyte.core.columns import Floats

_DAMPING = (0.2, 20)  # tuned: the least and the most of a second-order stage


class Cascade(Enum):
    """Like a Shape's, the parameters are logarithms that follow a delay."""

    AVERAGED_LAG = "width of the average, and time constant"
    CENTRED = "the same, of an average that was moved back by its delay"
    LOW_PASS = "time of a radian and damping ratio, of each of two second-order stages"

    def limits(self, shortest: float, longest: float) -> Floats:
        """Return the least and the greatest value of each parameter."""
        times = shortest, longest
        ranges = [times, _DAMPING] * 2 if self is Cascade.LOW_PASS else [times, times]
        return np.array([[-np.inf, np.inf], *np.log(ranges)]).T

    def delivered(self, parameters: Floats, at: Floats) -> Floats:
        """Return the running energy that has passed, of a load of one from time zero on."""
        at, values = at - parameters[0], np.exp(parameters[1:])
        if self is not Cascade.LOW_PASS:
            width, constant = values
            knots = width * (np.arange(2) - (self is Cascade.CENTRED) / 2)
            return averages(at, knots, constant)[..., 0]
        # The offsets keep the four time constants apart, as partial fractions need.
        roots = np.sqrt(values[1::2] ** 2 - 1 + np.array([1e-5j, 3e-5j]))
        constants = (values[::2] * (values[1::2] + np.outer([1, -1], roots))).ravel()
        apart = constants[:, None] - constants + np.eye(4)
        held = constants**4 / apart.prod(axis=1)
        at = np.maximum(at, 0)
        return np.asarray(at - ((1 - np.exp(at[..., None] / -constants)) @ held).real)


def averages(at: Floats, knots: Floats, constant: float = 0.0) -> Floats:
    """Return what has passed of such a load, through the moving average between each two knots.

    They are the last axis, and may follow a lag of that time `constant`.
    """
    since = np.maximum(at[..., None] - knots, 0)
    areas = since * (since / 2 - constant)
    areas -= constant**2 * np.expm1(since / -constant) if constant else 0
    return np.asarray((areas[..., :-1] - areas[..., 1:]) / np.diff(knots))
