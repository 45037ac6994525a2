"""Turns the values of a case's windows into one value per call, with its uncertainty."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from joulebyte.analysis.estimation.placebo import Placebos, combined
from joulebyte.core.columns import Floats, Indices
from joulebyte.core.estimate import coverage_factor, effective_dof

_VARIED = 2  # tuned: the factor by which call counts must differ for a line to be fitted to them
NOISY = 0.01  # tuned: of a lone window's energy
_REACH = 2  # tuned: otherwise, a line through controls holds for this many times their range


@dataclass(frozen=True)
class LinearFit:
    """A fit of some windows' values to their call counts, and the weights that give the result."""

    windows: Indices
    design: Floats
    weights: Floats
    projector: Floats  # from values to coefficients

    def residuals(self, values: Floats) -> Floats:
        """Return what the fit leaves of `values`, whose last axis runs over its own windows."""
        return np.asarray(values - values @ self.projector.T @ self.design.T)

    @cached_property
    def _factors(self) -> Floats | None:
        leverage = np.sum(self.design * self.projector.T, axis=1)
        if len(self.windows) <= self.design.shape[1] or leverage.max() > 1 - 1e-9:
            return None
        return np.asarray(self.weights**2 / (1 - leverage))

    @cached_property
    def dof(self) -> float | None:
        """The degrees of freedom of the scatter, or None if the windows are too few to show it."""
        if self._factors is None:
            return None
        squares, count = self.weights**2, len(self.windows)
        counted = squares.sum() ** 2 / max(float(squares @ squares), 1e-300)
        return max(counted * (count - self.design.shape[1]) / count, 1.0)

    def variance(self, values: Floats) -> float:
        """Return the variance of the weighted sum. Each window may scatter differently."""
        assert self._factors is not None
        return float(np.mean(self.residuals(values) ** 2 @ self._factors))


@dataclass(frozen=True)
class PerCall:
    """The estimator of one case. What its `control` windows cost is taken off.

    Its methods take values of `windows` alone, so that a row costs only as much as it has windows.
    """

    case: LinearFit
    control: LinearFit | None
    doubt: float = 0.0  # the share of what is taken off by which it may be too much or too little

    @property
    def has_constant(self) -> bool:
        return int(self.case.design.shape[1]) == 2

    @cached_property
    def windows(self) -> Indices:
        """The case's windows, followed by the controls."""
        return (
            np.append(self.case.windows, self.control.windows)
            if self.control
            else self.case.windows
        )

    @cached_property
    def weights(self) -> Floats:
        return (
            np.append(self.case.weights, self.control.weights)
            if self.control
            else self.case.weights
        )

    def value(self, values: Floats) -> float:
        return float(values @ self.weights)

    def uncertainty(
        self, values: Floats, placebos: Placebos | None = None
    ) -> tuple[float | None, float | None]:
        """Return the standard uncertainty and its degrees of freedom.

        One window does not show how calls vary, so it has none, unless the background is so noisy
        that this matters little.
        """
        if self.case.dof is None:
            if placebos is None:
                return None, None
            noise_j = placebos.energy_j[:, self.windows] @ self.weights
            size = math.sqrt(np.mean(noise_j**2))
            # Two pauses hold few placebos, which may be quiet by chance.
            half_width = coverage_factor(1 + placebos.dof) * size
            is_noisy = half_width > 2 * NOISY * abs(self.value(values))
            return (size, 1 + placebos.dof) if is_noisy else (None, None)
        noise, dof = self._noise(values, placebos)
        if not (self.doubt and self.control) or noise is None:
            return noise, dof
        taken_off = float(values[len(self.case.windows) :] @ self.control.weights)
        unknown = abs(self.doubt * taken_off) / math.sqrt(3)
        total = math.hypot(noise, unknown)
        return total, effective_dof(total, [(noise, dof), (unknown, None)])

    def _noise(
        self, values: Floats, placebos: Placebos | None
    ) -> tuple[float | None, float | None]:
        scatter, dof = self._scatter(values)
        if placebos is None:
            return math.sqrt(scatter), dof
        noise_j = placebos.energy_j[:, self.windows]
        variance, expected = np.mean((noise_j @ self.weights) ** 2), self._scatter(noise_j)[0]
        count = self.weights.sum() ** 2 / (self.weights @ self.weights)
        unseen = placebos.unseen(count)
        return combined(float(variance), placebos.dof, scatter, dof, expected, unseen)

    def _scatter(self, values: Floats) -> tuple[float, float | None]:
        case, control = self.case, self.control
        if not control:
            return case.variance(values), case.dof
        of_case, of_control = np.split(values, [len(case.windows)], axis=-1)
        design = _control_design(case.design[:, 0], control.design.shape[1])
        variance = case.variance(of_case - of_control @ control.projector.T @ design.T)
        if control.dof:
            other = control.variance(of_control)
        else:  # a lone control is taken to scatter as the others do
            other = variance * float(np.sum(control.weights**2) / np.sum(case.weights**2))
        parts = [(math.sqrt(variance), case.dof), (math.sqrt(other), control.dof or case.dof)]
        return variance + other, effective_dof(math.sqrt(variance + other), parts)


def per_call(windows: Indices, controls: Indices, calls: Indices) -> PerCall:
    """Choose the estimator. With no controls, a line through varied call counts drops overhead."""
    counts = calls[windows].astype(float)
    line = _line_through(windows, counts)
    if line and not len(controls):
        return PerCall(line, None)
    weights = np.full(len(counts), 1 / counts.sum())
    case = LinearFit(windows, counts[:, None], weights, weights[None, :])
    if not len(controls):
        return PerCall(case, None)

    alike = controls[calls[controls] == counts[0]]
    controls = alike if len(alike) and np.ptp(counts) == 0 else controls
    turns = calls[controls].astype(float)  # of the empty loop
    is_spread = turns.max() >= _VARIED * max(turns.min(), 1)
    is_spread |= abs(counts.mean() - turns.mean()) < _REACH * np.ptp(turns)
    terms = 2 if is_spread else 1
    design = _control_design(turns, terms)
    projector = _least_squares(design)
    taken_off = -weights @ _control_design(counts, terms) @ projector
    control = LinearFit(controls, design, taken_off, projector)
    if is_spread or turns.max() <= 1 or turns.mean() == counts.mean():
        return PerCall(case, control)
    # The controls ran another number of turns, and do not show how much of their cost is the loop.
    if line:  # its constant is the wake-up, so the rest is
        weights = line.projector[0] + line.projector[1] / turns.mean()
        control = replace(control, weights=-projector[0] / turns.mean())
        return PerCall(replace(line, weights=weights), control)
    # It may be none or all, so the figure lies halfway and its interval spans both.
    ratio = float(counts.mean() / turns.mean())
    control = replace(control, weights=taken_off * (1 + ratio) / 2)
    return PerCall(case, control, doubt=abs(1 - ratio) / (1 + ratio))


def _line_through(windows: Indices, counts: Floats) -> LinearFit | None:
    """Return the fit whose slope is one call, if the call counts vary enough for it."""
    if counts.max() < _VARIED * counts.min() or len(windows) < 4:
        return None
    design = np.column_stack([counts, np.ones(len(counts))])
    projector = _least_squares(design)
    fit = LinearFit(windows, design, projector[0], projector)
    return fit if fit.dof else None


def _control_design(counts: Floats, terms: int) -> Floats:
    return np.column_stack([np.ones(len(counts)), counts][:terms])


def _least_squares(design: Floats) -> Floats:
    scales = np.abs(design).max(axis=0)
    return np.asarray(np.linalg.pinv(design / scales) / scales[:, None])
