"""Fits mains hum to all that lies outside the spans."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from joulebyte.analysis.estimation.background import IdleFit
from joulebyte.analysis.estimation.train import Train
from joulebyte.analysis.robust import deviation
from joulebyte.core.columns import Floats

MAINS_HZ = (45.0, 65.0)  # 50 and 60 Hz, with room for a meter's clock that is off
_OFF_NOMINAL = 0.015  # tuned
_HARMONICS, _MOST_HUM_BINS = 3, 1 << 17  # tuned
_HUM_PEAK = 20  # tuned: times the median of the periodogram around it; noise seldom passes 12
_WEAKEST = 0.05  # tuned: a shape that the zones show less of than this is not fitted
_ROUGHER = 1.3  # tuned: the most by which taking true hum off widens what is left
_IN_STEP = 0.5  # tuned: the share of a wave that is left in the mean over the windows


class _Wave(NamedTuple):
    hertz: float
    covariance: Floats  # of the amplitudes of `_integrals`


@dataclass(frozen=True)
class Hum:
    """The hum's running energy at the trace's knots, as fitted to the quiet zones of `fit`."""

    energy_j: Floats
    waves: list[_Wave]
    fit: IdleFit

    @property
    def hertz(self) -> tuple[float, ...]:
        return tuple(wave.hertz for wave in self.waves)

    @property
    def is_nominal(self) -> bool:
        """Whether it is as near to 50 or 60 Hz as a meter with a crystal would show it."""
        return any(abs(self.hertz[0] / hertz - 1) < _OFF_NOMINAL for hertz in (50, 60))

    def is_in_step(self, train: Train) -> bool:
        """Return whether any of its waves meets the windows at much the same phase."""
        waves = np.exp(2j * np.pi * np.outer(self.hertz, train.ends_s[train.is_work]))
        return bool(np.any(abs(waves.mean(axis=1)) > _IN_STEP))

    def error_j(self, spans: IdleFit) -> float:
        """Return the standard uncertainty that the fit leaves in the mean energy of some spans."""
        variance = 0.0
        for hertz, covariance in self.waves:
            each_j = spans.apply(_integrals(spans.bounds_s, hertz, self.fit))[0]
            means_j = each_j[:, spans.train.is_work].mean(axis=1)
            variance += means_j @ covariance @ means_j
        return float(np.sqrt(max(variance, 0)))


def _integrals(at_s: Floats, hertz: float, fit: IdleFit) -> Floats:
    """Return the running totals of a wave's two phases, and of their change along a line."""
    low_s, high_s = fit.bounds_s[[0, -1]]
    phases, ramp = 2 * np.pi * hertz * (at_s - low_s), (at_s - low_s) / (high_s - low_s) - 0.5
    sine, cosine = np.sin(phases), np.cos(phases)
    return np.array([sine, cosine, ramp * sine, ramp * cosine])


def fit_hum(fit: IdleFit, is_there: bool = False) -> Hum | None:
    """Return the mains hum that the quiet zones show, however faint if it `is_there`.

    Hum does not average out of windows that come in step with it. Its amplitude and phase may
    change along a line, since the mains frequency wanders.
    """
    cumulative, (low_s, high_s) = fit.train.cumulative, fit.bounds_s[[0, -1]]
    duration_s, finest_s = high_s - low_s, 1 / (4 * _HARMONICS * MAINS_HZ[1])
    bin_s = max(min(fit.train.pause_s / 16, finest_s), duration_s / _MOST_HUM_BINS)
    bin_s = cumulative.period_s * np.ceil(bin_s / cumulative.period_s)
    if 2.5 * bin_s * MAINS_HZ[1] > 1 or duration_s * MAINS_HZ[0] < 2:
        return None
    times_s = np.arange(low_s, high_s, bin_s)
    cells, zones = fit.quiet_cells(times_s)
    if len(cells) < 32:
        return None
    middles_s, counts = times_s[cells] + bin_s / 2, np.bincount(zones, None, len(fit.zones_s))

    def detrended(totals: Floats) -> Floats:
        power = np.diff(totals)[cells] / bin_s
        levels = np.bincount(zones, power, len(counts)) / np.maximum(counts, 1)
        return np.asarray(power - fit.curve(middles_s, levels * fit.zones_s))

    def design_at(hertz: float) -> Floats:
        return np.column_stack([detrended(wave) for wave in _integrals(times_s, hertz, fit)])

    left = seen = detrended(cumulative.at(times_s))
    filled = np.zeros(len(times_s))
    size = 4 << min(len(times_s).bit_length(), 16)
    frequencies, hum_j = np.fft.rfftfreq(size, bin_s), np.zeros(len(cumulative.times_s))
    band = MAINS_HZ
    waves: list[_Wave] = []
    for harmonic in range(1, _HARMONICS + 1):
        filled[cells] = left
        power = np.abs(np.fft.rfft(filled, size)) ** 2
        low_hz, high_hz = harmonic * np.array(band)
        near = np.flatnonzero((frequencies >= low_hz) & (frequencies <= high_hz))
        if not len(near) or high_hz * bin_s > 0.45:
            break
        peak = near[np.argmax(power[near])]
        hertz = float(frequencies[peak])
        around = np.abs(frequencies - hertz) < max(10, 20 / duration_s)
        if power[peak] < _HUM_PEAK * np.median(power[around]) and (waves or not is_there):
            if harmonic == 1:
                break
            continue
        if harmonic == 1:
            # The gaps between the zones move the peak. The slope of the phase says how far.
            amplitudes = np.linalg.pinv(design_at(hertz), _WEAKEST) @ left
            level, ramp = amplitudes[1::2] - 1j * amplitudes[::2]
            hertz += float(np.clip((ramp / (level or 1)).imag, -1, 1) / (2 * np.pi * duration_s))
        inverse = np.linalg.pinv(design := design_at(hertz), _WEAKEST)
        amplitudes = inverse @ left
        left = left - design @ amplitudes
        hum_j += amplitudes @ _integrals(cumulative.times_s, hertz, fit)
        waves.append(_Wave(hertz, left.var() * inverse @ inverse.T))
        if harmonic == 1:
            band = hertz - 0.5 / duration_s, hertz + 0.5 / duration_s
    if not hum_j.any():
        return None
    # A wave that was fitted to work in the zones makes their quiet parts rougher.
    before, after = (deviation(one - np.median(one)) for one in (seen, left))
    return Hum(hum_j, waves, fit) if is_there or after < _ROUGHER * before else None
