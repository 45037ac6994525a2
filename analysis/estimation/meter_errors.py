"""Allows for what a meter adds: a spike as it changes range, and a floor under its noise."""

from dataclasses import replace

import numpy as np

from joulebyte.analysis.estimation.energies import TWO_READINGS, NetEnergies
from joulebyte.analysis.estimation.train import Train
from joulebyte.analysis.signals.floor import idle_bias
from joulebyte.core.trace import Signal

# All tuned.
_SPIKE_SAMPLES, _BODY_SAMPLES = 5, 7
_SPIKE_RATIO = 2.2  # to the level after it; ringing overshoots by less than 2
_MOST_WINDOWS = 1024
_UNSURE = 1.3  # times the bias that normal noise would leave


def with_spike_in_doubt(net: NetEnergies, train: Train) -> NetEnergies:
    """Span both readings of a spike at each rise, since real inrush looks the same."""
    lags_s = train.period_s * np.arange(-1, _SPIKE_SAMPLES + _BODY_SAMPLES + 1)
    windows = np.flatnonzero(train.is_work & (train.lengths_s >= lags_s[-1]))[:_MOST_WINDOWS]
    if len(windows) < 2:
        return net
    totals_j = train.cumulative.at(train.starts_s[windows, None] + lags_s)
    power_w = np.diff(totals_j) / train.period_s - net.idle_w[windows, None]
    first_w, body_w = np.split(np.median(power_w, axis=0), [1 + _SPIKE_SAMPLES])
    noise_w = 3 * power_w[:, -_BODY_SAMPLES:].std() / np.sqrt(len(windows))
    if not first_w.max() - noise_w > _SPIKE_RATIO * np.abs(body_w).max() or body_w.min() < noise_w:
        return net
    spike_w = np.maximum(power_w[:, :-_BODY_SAMPLES].mean(axis=0) - body_w.mean(), 0)
    half_j = spike_w.sum() * train.period_s / 2 * train.is_work
    errors_j = net.errors_j | {"spike": TWO_READINGS * half_j}
    return replace(net, energy_j=net.energy_j - half_j, errors_j=errors_j)


def with_floor_undone(
    net: NetEnergies, train: Train, signal: Signal, watts_per_raw: float
) -> NetEnergies:
    """Allow for an idle that reads high. If it surely does, lower it, and span the idle as read."""
    first_s, last_s = train.cumulative.start_s, train.cumulative.end_s
    zones_s = np.array([np.append(first_s, net.span_ends_s), np.append(net.span_starts_s, last_s)])
    if not (bias := idle_bias(signal, np.array([train.starts_s, train.ends_s]), zones_s)):
        return net
    bias_w = bias.size * watts_per_raw
    moved_w, error_w = (bias_w, TWO_READINGS * bias_w) if bias.is_sure else (0.0, _UNSURE * bias_w)
    return replace(
        net,
        energy_j=net.energy_j + moved_w * train.lengths_s,
        idle_w=net.idle_w - moved_w,
        errors_j=net.errors_j | {"floor": error_w * train.lengths_s},
        errors_w=net.errors_w | {"floor": -error_w},
    )
