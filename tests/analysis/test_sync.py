"""Windows, or a logic analyser's edges, on another clock than the power."""

import numpy as np
import pytest
from rigs import net, rig

from joulebyte.analysis.auxiliary import AuxiliaryInputs
from joulebyte.analysis.pipeline import analyze_trace
from joulebyte.core.clock import StampedClock
from joulebyte.core.errors import InputError
from joulebyte.core.options.analysis import AnalysisOptions
from joulebyte.core.trace import LOGIC, Kind, Signal
from joulebyte.core.window import ListedWindow


def elsewhere(made, offset_s, drift=0.0, part=slice(None)):
    starts, ends = ((edges[part] - offset_s) / (1 + drift) for edges in (made.starts, made.ends))
    return [ListedWindow(a, b) for a, b in zip(starts, ends, strict=True)]


@pytest.mark.parametrize(("offset_s", "drift"), [(15, 5e-4), (-1.7e9, 0), (0.3, 0.02)])
def test_offset_and_drift_are_found_and_reported(offset_s, drift):
    made = rig(40, 10e-3, 30e-3, 2e4, jitter=1).but(marker=None)
    result = made.analyze(elsewhere(made, offset_s, drift), sync=True)
    assert [w.start_s for w in result.windows] == pytest.approx(made.starts, abs=1e-4)
    fit = result.provenance["windows"]["sync"]
    assert fit["drift"] == pytest.approx(drift, abs=5e-5)
    assert fit["residual_s"] < 5e-5


def test_a_part_of_an_uneven_run_finds_its_place():
    made = rig(40, jitter=2).but(marker=None)
    result = made.analyze(elsewhere(made, 7, part=slice(11, 35)), sync=True)
    assert result.windows[0].start_s == pytest.approx(made.starts[11], abs=2e-5)


def test_a_part_of_an_even_run_is_refused_as_ambiguous():
    made = rig(40, jitter=0).but(marker=None)
    with pytest.raises(InputError, match="ambiguous"):
        made.analyze(elsewhere(made, 7, part=slice(0, 30)), sync=True)


def test_the_list_of_another_run_is_refused():
    made, other = (rig(40, jitter=3, seed=seed).but(marker=None) for seed in (1, 2))
    with pytest.raises(InputError, match="of one run"):
        made.analyze(other.table, sync=True)


def test_windows_on_another_clock_point_to_the_flag():
    made = rig().but(marker=None)
    with pytest.raises(InputError, match="--sync"):
        made.analyze(elsewhere(made, 100))


def test_a_logic_analysers_edges_mark_a_power_trace():
    made = rig(30, jitter=1, tau=30e-6).but(marker=None)
    times = 42 + 1.0003 * np.append(0, np.column_stack([made.starts, made.ends]))
    marker = Signal("D0", LOGIC, np.arange(len(times)) % 2, StampedClock(times), Kind.EDGES)
    options = AnalysisOptions(voltage="3.3V", sync=True)
    result = analyze_trace(made.trace(), options, AuxiliaryInputs(marker=marker))
    assert net(result) == pytest.approx(made.net_j, rel=0.005)


@pytest.mark.parametrize("seed", range(4))
def test_an_active_low_pin_is_not_synced_by_its_pauses(seed):
    made = rig(9, 2e-3, 2e-3, jitter=0.02, seed=seed).but(marker=None)
    times = 3 + np.append(0, np.column_stack([made.starts, made.ends]))
    marker = Signal("D0", LOGIC, 1 - np.arange(len(times)) % 2, StampedClock(times), Kind.EDGES)
    options = AnalysisOptions(voltage="3.3V", sync=True)
    result = analyze_trace(made.trace(), options, AuxiliaryInputs(marker=marker))
    assert net(result) == pytest.approx(made.net_j, rel=0.005)
