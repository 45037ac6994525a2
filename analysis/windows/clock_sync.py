"""Fits the offset and drift between windows on one clock and a power trace on another."""

from dataclasses import dataclass, replace

import numpy as np

from joulebyte.analysis.windows.detect.bursts import Bursts
from joulebyte.analysis.windows.edges import Edges
from joulebyte.analysis.windows.intervals import paired_blindly
from joulebyte.core.columns import Floats, Indices, Mask
from joulebyte.core.errors import InputError
from joulebyte.core.units import format_quantity
from joulebyte.core.window import ASIDE_LABEL, ListedWindow, MarkerStyle

_USUAL_DRIFT = 1e-3  # tuned: holds the fit steady where few windows and a slow meter say little
_MOST_DRIFT = 0.05  # tuned: about an RC oscillator's
_ANCHORS, _NEIGHBOURS, _MOST_CANDIDATES = 4, 8, 24  # tuned
_SAMPLED = 1000  # windows
_LEAST_MATCHED = 0.7  # tuned


@dataclass(frozen=True)
class ClockFit:
    """The map: trace time = listed time + `offset_s` + `drift` × (listed time − `pivot_s`)."""

    offset_s: float
    drift: float
    pivot_s: float
    residual_s: float = 0.0
    matched: int = 0

    def apply(self, times_s: Floats) -> Floats:
        return times_s + self.offset_s + self.drift * (times_s - self.pivot_s)


def fit_clock(starts_s: Floats, ends_s: Floats, bursts: Bursts) -> ClockFit:
    """Fit listed windows to bursts. Refuse a list that fits nowhere, or in two places."""
    matcher = _Matcher(starts_s, ends_s, bursts)
    fits = sorted(matcher.fits(), key=lambda fit: (-fit.matched, fit.residual_s))
    best = fits[0]
    middles = best.apply(matcher.listed_s)
    within = np.count_nonzero((middles >= matcher.found_s[0]) & (middles <= matcher.found_s[-1]))
    possible = min(len(middles), len(matcher.found_s))
    if best.matched < max(_LEAST_MATCHED * within, possible / 2, min(len(middles), 2)):
        raise InputError(
            f"--sync: at best {best.matched} of {len(middles)} windows fit the "
            f"{len(matcher.found_s)} bursts in the power. Check that both files are of one run."
        )
    for rival in fits[1:]:
        apart_s = float(np.abs(rival.apply(matcher.listed_s) - middles).max())
        is_as_good = rival.residual_s <= 2 * best.residual_s + 0.2 * bursts.bin_s
        if rival.matched == best.matched and is_as_good and apart_s > matcher.tolerance_s.max():
            raise InputError(
                f"--sync is ambiguous: the windows fit the power as well "
                f"{format_quantity(apart_s, 's')} further on or back. Vary the gaps between "
                "windows, or list every window that was recorded."
            )
    return best


class _Matcher:
    def __init__(self, starts_s: Floats, ends_s: Floats, bursts: Bursts) -> None:
        # Windows that the meter cannot tell apart make one burst.
        firsts = np.flatnonzero(np.append(True, starts_s[1:] - ends_s[:-1] > 1.5 * bursts.bin_s))
        starts, ends = starts_s[firsts], np.maximum.reduceat(ends_s, firsts)
        whole = np.isfinite(bursts.ends_s - bursts.starts_s)
        self.listed_s, self._listed_lengths = (starts + ends) / 2, ends - starts
        self.found_s = (bursts.starts_s[whole] + bursts.ends_s[whole]) / 2
        self._found_lengths = (bursts.ends_s - bursts.starts_s)[whole]
        self._bin_s, self._between_s = bursts.bin_s, (self.found_s[1:] + self.found_s[:-1]) / 2
        steps = np.diff(self.listed_s, prepend=-np.inf, append=np.inf)
        spacing = np.minimum(np.minimum(steps[:-1], steps[1:]), 10 * self._found_lengths.max())
        self.tolerance_s = np.minimum(np.maximum(1.5 * bursts.bin_s, 0.1 * spacing), 0.45 * spacing)

    def fits(self) -> list[ClockFit]:
        """Try each burst for a few windows, and grow the most promising pairings."""
        count = len(self.listed_s)
        fits = []
        for anchor in np.unique(np.linspace(0, count - 1, _ANCHORS).round().astype(int)):
            offsets = self.found_s - self.listed_s[anchor]
            close = self._around(anchor, _NEIGHBOURS)
            times = self.listed_s[close] + offsets[:, None]
            nearest = self._nearest(times)
            misfit = np.abs(self.found_s[nearest] - times)
            misfit += np.abs(self._found_lengths[nearest] - self._listed_lengths[close]) / 2
            scores = np.minimum(misfit / self.tolerance_s[close], 2).sum(axis=1)
            # Evenly spaced windows fit everywhere, so the pairings at both ends are always tried.
            aligned = np.array([anchor, anchor + 1, len(offsets) - count + anchor])
            tried = np.union1d(scores.argsort()[:_MOST_CANDIDATES], aligned.clip(0, len(times) - 1))
            fits += [self._grow(anchor, float(offsets[burst])) for burst in tried]
        # The fits so far rest on samples of the windows. Only the promising ones get them all.
        least, everyone = _LEAST_MATCHED * max(fit.matched for fit in fits), np.arange(count)
        return [self._refit(fit, everyone, 1) for fit in fits if fit.matched >= least]

    def _around(self, anchor: int, reach: int) -> Indices:
        """Return the `reach` windows nearest to `anchor`, or a sample of them."""
        first = max(min(anchor - reach // 2, len(self.listed_s) - reach), 0)
        stop = min(first + reach, len(self.listed_s))
        return np.arange(first, stop, (stop - first) // _SAMPLED + 1)

    def _nearest(self, times_s: Floats) -> Indices:
        return np.searchsorted(self._between_s, times_s)

    def _matches(self, fit: ClockFit, windows: Indices, slack: float) -> tuple[Indices, Indices]:
        times = fit.apply(self.listed_s[windows])
        nearest = self._nearest(times)
        tolerance = slack * self.tolerance_s[windows]
        good: Mask = np.abs(self.found_s[nearest] - times) <= tolerance
        lengths = self._listed_lengths[windows]
        # A meter's lag widens a burst, but nothing makes it much shorter than its window.
        good &= self._found_lengths[nearest] >= 0.5 * lengths - 2 * self._bin_s
        return windows[good], nearest[good]

    def _grow(self, anchor: int, offset_s: float) -> ClockFit:
        fit, reach = ClockFit(offset_s, 0.0, float(self.listed_s[anchor]), matched=1), 4
        while fit.matched and reach < 2 * len(self.listed_s):
            fit, reach = self._refit(fit, self._around(anchor, reach), 2), 2 * reach
        return fit

    def _refit(self, fit: ClockFit, windows: Indices, slack: float) -> ClockFit:
        windows, bursts = self._matches(fit, windows, slack)
        return self._fit(windows, bursts) if len(windows) else replace(fit, matched=0)

    def _fit(self, windows: Indices, bursts: Indices) -> ClockFit:
        listed = self.listed_s[windows]
        pivot_s = float(listed.mean())
        offsets = self.found_s[bursts] - listed
        x, y = listed - pivot_s, offsets - offsets.mean()  # centred, since POSIX times are huge
        ridge = (0.3 * self._bin_s / _USUAL_DRIFT) ** 2
        free = float(x @ y / (x @ x)) if len(x) > 2 else 0.0
        is_plain = abs(free) * np.sqrt(x @ x) > 3 * self._bin_s
        drift = free if is_plain else float(x @ y / (x @ x + ridge))
        drift = min(max(drift, -_MOST_DRIFT), _MOST_DRIFT)
        widening = self._found_lengths[bursts] - self._listed_lengths[windows]
        residuals = (y - drift * x) ** 2 + ((widening - np.median(widening)) / 2) ** 2
        residual_s = float(np.sqrt(residuals.mean()))
        matched = 1 + int(np.count_nonzero(np.diff(bursts)))
        return ClockFit(float(offsets.mean()), drift, pivot_s, residual_s, matched)


def snapped(listed: list[ListedWindow], marker: Edges) -> list[ListedWindow]:
    """Move windows onto the clock of a marker that pulsed in each. Other pulses do no harm."""
    starts, ends = paired_blindly(marker, MarkerStyle.HIGH)
    work = [row for row in listed if row.calls != 0 and row.label != ASIDE_LABEL]
    times = np.array(sorted((row.start_s, row.end_s) for row in work)).reshape(-1, 2).T
    long = ends - starts > np.min(times[1] - times[0], initial=np.inf) / 2
    if not long.any():
        raise InputError("The marker shows none of the windows. Check --pin and its wire.")
    pulses = Bursts(starts[long], ends[long], np.ones(long.sum()), max(marker.period_s, 1e-4))
    fit = fit_clock(times[0], times[1], pulses)
    moved = (fit.apply(np.array([row.start_s, row.end_s])).tolist() for row in listed)
    return [replace(row, start_s=a, end_s=b) for row, (a, b) in zip(listed, moved, strict=True)]
