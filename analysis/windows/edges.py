"""Finds the edges of a marker channel, digital or analog."""

from dataclasses import dataclass, replace

import numpy as np

from joulebyte.analysis.robust import deviation, median_by_size
from joulebyte.core import progress
from joulebyte.core.columns import Floats, Indices, Mask, Numbers, PackedBits, runs
from joulebyte.core.errors import InputError
from joulebyte.core.trace import CHUNK_SIZE, LOGIC, Kind, Signal

_HYSTERESIS = 0.2  # tuned: a share of the swing, on either side of the middle
_CLEAN_SWING = 12  # tuned, in standard deviations of noise; a noisier marker is smoothed to this
_LEAST_SWING = 3.5  # tuned, likewise
_GLITCH_SHARE, _GLITCH_SAMPLES, _GLITCH_S = 0.02, 3.5, 1e-6  # tuned


@dataclass(frozen=True)
class Edges:
    """The times at which a marker flips. `period_s` is zero if they were stamped exactly."""

    times_s: Floats
    starts_high: bool
    period_s: float
    lost_s: tuple[tuple[float, float], ...] = ()
    recorded_s: tuple[float, float] = (-np.inf, np.inf)  # when the marker's samples begin and end

    @property
    def unknown_s(self) -> Floats:
        """The start and end of each stretch in which a call would not show."""
        start_s, end_s = self.recorded_s
        return np.array([(-np.inf, start_s), *self.lost_s, (end_s, np.inf)])

    @property
    def rising(self) -> Mask:
        return np.asarray(np.arange(len(self.times_s)) % 2 == self.starts_high)

    @property
    def glitch_s(self) -> float:
        """The longest run that may be ringing or a spike."""
        return _GLITCH_SAMPLES * self.period_s or _GLITCH_S

    def bounds_at(self, level: bool) -> Floats:
        """Return the start and end of each interval at `level`, infinite if cut off."""
        times = np.append(-np.inf, self.times_s) if self.starts_high == level else self.times_s
        return np.append(times, np.inf) if len(times) % 2 else times


def find_edges(signal: Signal, chunk_size: int = CHUNK_SIZE) -> Edges:
    edges = (_digital_edges if signal.unit == LOGIC else _analog_edges)(signal, chunk_size)
    if signal.kind is Kind.EDGES:
        return edges
    return replace(edges, recorded_s=(signal.start_s, signal.end_s))


def without_glitches(edges: Edges) -> Edges:
    """Merge ringing and drop spikes by their length alone, for where the power cannot help."""
    lengths = np.diff(edges.times_s)
    if len(lengths) < 3:
        return edges
    usual = min(median_by_size(lengths[0::2]), median_by_size(lengths[1::2]))
    keep, _ = without_short_runs(edges.times_s, min(_GLITCH_SHARE * usual, edges.glitch_s))
    return replace(edges, times_s=edges.times_s[keep])


def without_short_runs(times_s: Floats, longest_s: float) -> tuple[Mask, Indices]:
    """Return the edges that stay when short runs are merged, and where lone spikes begin."""
    firsts = np.flatnonzero(np.append(True, np.diff(times_s) > longest_s))
    counts = np.diff(firsts, append=len(times_s))
    keep = np.zeros(len(times_s), bool)
    keep[firsts[counts % 2 == 1]] = True
    return keep, firsts[counts == 2]


def _digital_edges(signal: Signal, chunk_size: int) -> Edges:
    if isinstance(bits := signal.values, PackedBits):
        changes_s = signal.clock.stamps_at(bits.changes())
        return Edges(changes_s, bool(bits[:1][0]), signal.clock.period_s, signal.lost)
    times, lost = [np.empty(0)], list(signal.lost)
    first_level = level = None
    for first, values in signal.chunks(chunk_size):
        known = None
        if values.dtype.kind == "f" and (unknown := np.isnan(values)).any():
            lost += _spans_of(signal, first, unknown)
            known = np.flatnonzero(~unknown)
            values = values[known]
        if not len(values):
            continue
        if first_level is None:
            first_level = level = values[0]
        changes = np.flatnonzero(values[1:] != values[:-1]) + 1
        if values[0] != level:
            changes = np.append(0, changes)
        times.append(signal.clock.stamps_at(first + (changes if known is None else known[changes])))
        level = values[-1]
        progress.report(f"Finding edges in {signal.name}", first + len(values), len(signal))
    period_s = 0.0 if signal.kind is Kind.EDGES else signal.clock.period_s
    return Edges(np.concatenate(times), bool(first_level), period_s, tuple(lost))


def _spans_of(signal: Signal, first: int, mask: Mask) -> list[tuple[float, float]]:
    lows_s, highs_s = signal.bounds(first, first + len(mask))[runs(mask)].tolist()
    return list(zip(lows_s, highs_s, strict=True))


def _analog_edges(signal: Signal, chunk_size: int) -> Edges:
    low, high, noise = _levels(signal, chunk_size)
    half = int(np.ceil(((_CLEAN_SWING * noise / (high - low)) ** 2 - 1) / 2))
    thresholds = low + (high - low) * (0.5 + np.array([-_HYSTERESIS, _HYSTERESIS]))
    # An edge lies halfway between leaving one level's band and entering the other's.
    leaves: list[Floats] = []
    enters, sides, lost = [], [], list(signal.lost)
    for first in range(0, len(signal), chunk_size):
        start, stop = max(first - 1, 0), min(first + chunk_size, len(signal))
        values = _smoothed(signal, start, stop, half)
        if (unknown := np.isnan(values)).any():
            lost += _spans_of(signal, start, unknown)
        band = (values > thresholds[1]).view(np.int8) - (values < thresholds[0]).view(np.int8)
        moves = np.flatnonzero(band[1:] != band[:-1])
        if first == 0 and band[0]:
            enters.append(signal.clock.stamps(0, 1))
            sides.append(band[:1])
        leaving, entering = moves[band[moves] != 0], moves[band[moves + 1] != 0]
        for found, at, side in (
            (leaves, leaving, band[leaving]),
            (enters, entering, band[entering + 1]),
        ):
            share = (thresholds[(side + 1) // 2] - values[at]) / (values[at + 1] - values[at])
            before, after = (signal.clock.stamps_at(start + at + by) for by in (0, 1))
            found.append(before + np.nan_to_num(share, nan=0.5) * (after - before))
        sides.append(band[entering + 1])
        progress.report(f"Finding edges in {signal.name}", stop, len(signal))
    side, left_s, entered_s = (np.concatenate(parts) for parts in (sides, leaves, enters))
    flips = np.flatnonzero(side[1:] != side[:-1])
    times = (left_s[flips] + entered_s[flips + 1]) / 2
    return Edges(times, bool(side[0] > 0), signal.clock.period_s * (2 * half + 1), tuple(lost))


def _smoothed(signal: Signal, start: int, stop: int, half: int) -> Numbers:
    if half <= 0:
        return signal.values[start:stop]
    first, last = max(start - half, 0), min(stop + half, len(signal))
    padding = (half - (start - first), half - (last - stop))
    values = np.pad(signal.values[first:last], padding, mode="edge")
    return np.convolve(values, np.full(2 * half + 1, 1 / (2 * half + 1)), mode="valid")


def _levels(signal: Signal, chunk_size: int) -> tuple[float, float, float]:
    """Return the low and the high level, and the noise on them."""
    stride = len(signal) // 500_000 + 1
    parts = (part[-first % stride :: stride] for first, part in signal.chunks(chunk_size))
    values = np.concatenate([part.astype(float) for part in parts])
    values = np.sort(values[np.isfinite(values)])
    best = None
    # From the mean, a rare level drowns in noise; from the extremes, a spike passes for a level.
    for middle in (values.mean(), (values[0] + values[-1]) / 2) if len(values) else ():
        for _ in range(20):
            split = int(np.searchsorted(values, middle, side="right"))
            if not 0 < split < len(values):
                break
            low, high = values[split // 2], values[(split + len(values)) // 2]
            middle = (low + high) / 2
        else:
            noise = deviation(values - np.where(values > middle, high, low))
            weight = split * (len(values) - split) * (high - low) ** 2
            if high - low > _LEAST_SWING * noise and (best is None or weight > best[0]):
                best = weight, float(low), float(high), float(noise)
    if best is None:
        raise InputError(
            f"The marker {signal.name} does not switch between two levels. "
            "Check its wire, or name another channel with --marker."
        )
    return best[1:]
