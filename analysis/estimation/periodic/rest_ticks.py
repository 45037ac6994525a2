"""Finds a tick in the rests around the windows, if it comes too seldom to repeat in a pause."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from joulebyte.analysis.estimation.spans import ladder
from joulebyte.analysis.estimation.train import Train
from joulebyte.core.columns import Floats

# All tuned.
_MOST_IN_A_CYCLE, _MOST_IN_A_REST = 10, 12  # ticks
_MOST_PAUSES = 64  # that add to the mean pulse
_MOST_BY_CHANCE = 3  # random bursts at one place of the tick
_FEWEST_CELLS, _MOST_CELLS = 16, 1024  # in a tick's period
_WIDEST = 1 / 6  # of that period
_CLEAR = 0.3  # of the pause: the rests begin so far from the windows
_SIGMAS = 5.5  # by which the mean pulse stands out
_MOST_OF_IT = 0.7  # of the energy of the pulse that has most
_FAINTEST = 1 / 3  # of the mean pulse: one that is less is missing
_LARGEST = 0.3  # of a window's energy: more may be a call that nobody marked
_LEAST = 1e-4  # likewise: less is rounding
_MISFIT = 0.12  # a standard error, as a share of the pulse


@dataclass(frozen=True)
class Pattern:
    """The energy in each cell of a tick's period, and the standard error of its sum over a span."""

    first_s: float  # when a period begins
    tick_s: float
    cells_j: Floats
    error_j: float


@dataclass(frozen=True)
class _Pulse:
    sigmas: float
    energy_j: float
    tick_s: float
    rests_j: Floats  # a row of cells for each tick
    first: int
    width: int


def tick_in_rests(train: Train, timer_s: Floats) -> Pattern | None:
    """Return a pulse that keeps step with the windows' timer all through the rests."""
    cycle_s, pulses = timer_s[1] - timer_s[0], list[_Pulse]()
    for tick_s in cycle_s / np.arange(1, _MOST_IN_A_CYCLE + 1):
        if (cells := min(int(tick_s / train.period_s), _MOST_CELLS)) >= _FEWEST_CELLS:
            rests_j = _cells_of_rests(train, timer_s, tick_s, cells)
            found = (_pulse(rests_j, tick_s, int(width)) for width in ladder(1, _WIDEST * cells))
            pulses += filter(None, found)
    if not pulses:
        return None
    tick_s = max(pulses, key=lambda one: one.sigmas).tick_s
    # The edge of a wide pulse stands out too, so the narrowest that holds most is taken.
    pulses = [one for one in pulses if one.tick_s == tick_s]
    most_j = max(one.energy_j for one in pulses)
    pulse = next(one for one in pulses if one.energy_j > _MOST_OF_IT * most_j)
    idle_w = np.nanmean(pulse.rests_j) * pulse.rests_j.shape[1] / tick_s
    windows_j = train.cumulative.energy(train.starts_s, train.ends_s) - idle_w * train.lengths_s
    window_j = abs(windows_j[train.is_work].mean())
    is_tick = _LEAST * window_j < pulse.energy_j < _LARGEST * window_j
    if not is_tick or _may_be_chance(pulse, train, timer_s):
        return None
    return _pattern(pulse, train, timer_s)


def _cells_of_rests(train: Train, timer_s: Floats, tick_s: float, cells: int) -> Floats:
    """Return the cells of the ticks before and after the windows. Those in no rest are NaN."""
    cumulative, clear_s, rows_j = train.cumulative, _CLEAR * train.pause_s, []
    first, last = np.flatnonzero(train.is_counted)[[0, -1]]
    start_s, end_s = train.starts_s[first], train.ends_s[last]
    offsets_s = tick_s / cells * np.arange(_MOST_IN_A_REST * cells + 1)
    for edges_s, low_s, high_s in (
        (timer_s[0] - offsets_s[::-1], start_s - train.pauses_s[first], start_s - clear_s),
        (timer_s[-1] + offsets_s, end_s + clear_s, end_s + train.pauses_s[last + 1]),
    ):
        is_rest = (edges_s[:-1] >= low_s) & (edges_s[1:] <= high_s)
        is_rest &= ~cumulative.touches_gap(edges_s[:-1], edges_s[1:])
        rows_j.append(np.where(is_rest, np.diff(cumulative.at(edges_s)), np.nan))
    rests_j = np.concatenate(rows_j).reshape(-1, cells)
    # One empty row keeps two stretches apart, and more would only take time.
    is_known = ~np.isnan(rests_j).all(axis=1)
    return np.compress(is_known | np.append(True, is_known[:-1]), rests_j, axis=0)


def _above_flanks(rests_j: Floats, width: int) -> Floats:
    """Return the energy of `width` cells from each cell on, above as many on either side."""
    flat_j = np.pad(rests_j.ravel(), (width + 1, 2 * width - 1), constant_values=np.nan)
    totals_j, unknown = np.nancumsum(flat_j), np.cumsum(np.isnan(flat_j))
    sums_j = totals_j[width:] - totals_j[:-width]
    sums_j[unknown[width:] > unknown[:-width]] = np.nan
    above_j = sums_j[width:-width] - (sums_j[: -2 * width] + sums_j[2 * width :]) / 2
    return np.asarray(above_j.reshape(rests_j.shape))


def _noise_j(above_j: Floats, first: int, width: int) -> float:
    """Return the spread of what stands above its flanks, away from a pulse."""
    apart = np.roll(above_j, -first - 2 * width, axis=1)[:, : -4 * width or None]
    apart = apart[~np.isnan(apart)]
    return float(np.sqrt(np.mean(apart**2))) if len(apart) > 2 * width else np.inf


def _pulse(rests_j: Floats, tick_s: float, width: int) -> _Pulse | None:
    """Return the clearest pulse of this width that no tick lacks."""
    above_j = _above_flanks(rests_j, width)
    counts, sums_j = np.sum(~np.isnan(above_j), axis=0), np.nansum(above_j, axis=0)
    is_in_all = (counts > 1) & (np.fmin.reduce(above_j) * counts > _FAINTEST * sums_j)
    scores_j = is_in_all * sums_j / np.sqrt(np.maximum(counts, 1))
    first = int(scores_j.argmax())
    sigmas = scores_j[first] / (_noise_j(above_j, first, width) + 1e-300)
    return (
        _Pulse(sigmas, sums_j[first] / counts[first], tick_s, rests_j, first, width)
        if sigmas > _SIGMAS
        else None
    )


def _may_be_chance(pulse: _Pulse, train: Train, timer_s: Floats) -> bool:
    """Return whether the pulse comes only a few times, and bursts like it come at random."""
    above_j = _above_flanks(pulse.rests_j, pulse.width)
    if np.sum(~np.isnan(above_j[:, pulse.first])) > _MOST_BY_CHANCE:
        return False
    cell_s = pulse.tick_s / above_j.shape[1]
    lags_s = np.arange(-(1 - _CLEAR) * train.pause_s, 0, cell_s)
    cells_j = np.diff(train.cumulative.at(timer_s[1:][:_MOST_PAUSES, None] + lags_s))
    bursts_j = _above_flanks(cells_j - np.median(cells_j, axis=0), pulse.width)
    noise_j = _noise_j(above_j, pulse.first, pulse.width)
    return bool(np.any(bursts_j > max(pulse.energy_j / 2, min(_SIGMAS * noise_j, pulse.energy_j))))


def _pattern(pulse: _Pulse, train: Train, timer_s: Floats) -> Pattern | None:
    """Return the mean pulse with its tail, unless the pauses lack it where it is due."""
    rests_j, cells = pulse.rests_j, pulse.rests_j.shape[1]
    width = min(4 * pulse.width + 2, cells // 4)
    first = (pulse.first - (width - pulse.width) // 3) % cells
    flat_j = np.pad(rests_j.ravel(), (width, 2 * width), constant_values=np.nan)
    runs_j = sliding_window_view(flat_j, 3 * width)[first::cells]
    if not len(runs_j := runs_j[~np.isnan(runs_j).any(axis=1)]):
        return None
    own_j = _middle(runs_j)
    if len(pauses_j := _runs_in_pauses(train, timer_s, pulse.tick_s, cells, first, width)):
        if _middle(pauses_j) @ own_j < _FAINTEST * own_j.max() ** 2:
            return None
        own_j = _middle(runs_j := np.vstack([runs_j, pauses_j]))
    before_j, _, after_j = np.split(runs_j.mean(axis=0), 3)
    near = pulse.width + 1
    if abs(before_j[-near:].mean() - after_j[:near].mean()) * near > _FAINTEST * pulse.energy_j:
        return None  # it is the edge of something wider
    noise_j = _noise_j(_above_flanks(rests_j, pulse.width), pulse.first, pulse.width)
    noise_j *= np.sqrt(width / pulse.width / len(runs_j))
    cells_j = np.roll(np.pad(own_j, (0, cells - width)), first)
    error_j = float(np.hypot(noise_j, _MISFIT * own_j.sum()))
    return Pattern(timer_s[0], pulse.tick_s, cells_j, error_j)


def _runs_in_pauses(
    train: Train, timer_s: Floats, tick_s: float, cells: int, first: int, width: int
) -> Floats:
    """Return the pulse's cells and flanks in each pause, if any fall clear of the windows."""
    cycle_s = timer_s[1] - timer_s[0]
    places = np.arange(first / cells, cycle_s / tick_s)[:, None]
    lags_s = tick_s * (places + np.arange(-width, 2 * width + 1) / cells)
    is_clear = (lags_s[:, 0] > cycle_s - (1 - _CLEAR) * train.pause_s) & (lags_s[:, -1] < cycle_s)
    if not is_clear.any():
        return np.empty(0)
    times_s = timer_s[:-1][:_MOST_PAUSES, None] + lags_s[is_clear][-1]
    is_whole = ~train.cumulative.touches_gap(times_s[:, 0], times_s[:, -1])
    return np.diff(train.cumulative.at(times_s[is_whole]))


def _middle(runs_j: Floats) -> Floats:
    """Return the middle third of the mean run, above the line between the other two."""
    before_j, middle_j, after_j = np.split(runs_j.mean(axis=0), 3)
    shares = np.linspace(0.25, 0.75, len(middle_j))
    return np.asarray(middle_j - (1 - shares) * before_j.mean() - shares * after_j.mean())
