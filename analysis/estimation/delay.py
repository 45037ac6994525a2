"""Finds how long after its marker the power of the usual window shows."""

import numpy as np

from joulebyte.analysis.estimation.train import Train

_MOST_WINDOWS, _LAGS = 64, 257  # tuned, for speed


def shift_to_most_power(train: Train, lead_s: float, tail_s: float) -> tuple[float, float]:
    """Return how far to move the windows' edges out, to take in where they draw the most."""
    windows = np.flatnonzero(train.is_work)[:_MOST_WINDOWS]
    lags_s = np.union1d(np.linspace(-lead_s, tail_s, _LAGS), 0)[:, None]
    edges_s = train.starts_s[windows] + lags_s, train.ends_s[windows] + lags_s
    lag_s = float(lags_s[np.argmax(train.cumulative.energy(*edges_s).sum(axis=1)), 0])
    return min(lag_s, 0), max(lag_s, 0)
