"""Names the bursts of a trace with no marker, from the start pattern that the harness plays."""

from itertools import pairwise

import numpy as np

from joulebyte.analysis.signals.cumulative import CumulativeEnergy
from joulebyte.analysis.windows.detect.bursts import Bursts, bursts_above
from joulebyte.analysis.windows.detect.scales import Binned
from joulebyte.analysis.windows.intervals import Gaps
from joulebyte.analysis.windows.rounds import UNLABELLED
from joulebyte.core.columns import Floats, Indices
from joulebyte.core.errors import InputError
from joulebyte.core.script import START_PATTERN, Script
from joulebyte.core.window import ASIDE_LABEL, Case, WindowLabel

_SLACK = 1.45  # tuned: a factor either way, since a sleep timer may run on an RC oscillator
_BINS_PER_BURST = 6  # tuned


def follow_script(gaps: Gaps, script: Script) -> tuple[Floats, Floats, list[WindowLabel], Indices]:
    """Return the bursts' starts and ends, the labels, and each burst's index among those.

    A pass is named only if it has every burst, and every pause is as long as planned.
    """
    bursts = planned_bursts(gaps.cumulative, script.burst_s)
    large = bursts.ends_s - bursts.starts_s > script.burst_s / 4
    starts, ends = bursts.starts_s[large], bursts.ends_s[large]
    lengths, pauses, size = ends - starts, starts[1:] - ends[:-1], len(START_PATTERN)

    def is_near(found: Floats, planned: Floats | float) -> bool:
        low, high = planned / _SLACK - bursts.bin_s, planned * _SLACK + bursts.bin_s
        return bool(np.all((low < found) & (found < high)))

    def is_pattern(at: int) -> bool:
        # A spin's speed is known only roughly, so the bursts are compared with each other.
        found = lengths[at : at + size]
        return (
            bool(np.isfinite(found).all())
            and is_near(pauses[at : at + size - 1], script.burst_s)
            and is_near(found, found.sum() / sum(START_PATTERN) * np.array(START_PATTERN))
            and found.argmax() == np.argmax(START_PATTERN)
        )

    firsts = [at for at in range(len(starts) - size + 1) if is_pattern(at)]
    if not firsts:
        raise InputError(
            "The harness's start pattern is not in this trace. Record a whole round, with the "
            "image that this script belongs to. An image whose self-test fails sends no pattern."
        )
    labels = [WindowLabel(Case(ASIDE_LABEL))]
    labels += [WindowLabel(window.case, window.calls) for window in script.windows]
    planned = [0] * size + [label for k, _ in script.order for label in (0, k + 1)]
    planned_s = np.append([script.burst_s] * size, np.repeat([s for _, s in script.order], 2))
    index = np.where(np.arange(len(starts)) < firsts[0], 0, UNLABELLED)
    for first, stop in pairwise([*firsts, len(starts)]):
        is_whole = stop - first == len(planned) or stop == len(starts)
        count = min(stop - first, len(planned))
        is_timed = is_near(pauses[first : first + count - 1], planned_s[: count - 1])
        span = np.minimum([[starts[first]], [ends[first + count - 1]]], gaps.cumulative.end_s)
        if is_whole and is_timed and gaps.length(*span)[0] < script.burst_s / 4:
            index[first:stop] = planned[:count] + [0] * (stop - first - count)
    return starts, ends, labels, index


def planned_bursts(cumulative: CumulativeEnergy, shortest_s: float) -> Bursts:
    """Find a script's bursts. Their known length and duty allow far more noise than usual."""
    bins = round(_BINS_PER_BURST * (cumulative.end_s - cumulative.start_s) / shortest_s)
    binned = Binned.of(cumulative, max(bins, _BINS_PER_BURST))
    smooth = np.convolve(np.pad(binned.power_w, 1, mode="edge"), np.full(3, 1 / 3), "valid")
    middle = np.mean(np.quantile(smooth, [0.1, 0.9]))
    idle, busy = np.median(smooth[smooth <= middle]), np.median(smooth[smooth >= middle])
    on, off = (busy - idle) * np.array([0.6, 0.4])
    return bursts_above([smooth - idle], binned.start_s, binned.bin_s, on, off)
