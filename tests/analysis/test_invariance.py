"""Chunk size, time offset and units change nothing."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rigs import net, noise, rig

import joulebyte
from joulebyte.analysis.auxiliary import AuxiliaryInputs
from joulebyte.analysis.pipeline import analyze_detailed
from joulebyte.core.options.analysis import AnalysisOptions
from joulebyte.instruments.recordings import read_trace

quick = settings(max_examples=12, derandomize=True, deadline=None, database=None)
seeds = st.integers(0, 1000)


def figures(result):
    (row,) = result.rows
    return row.net_energy_j.value, row.energy_j.value, row.time_s.value, row.windows


@quick
@given(seeds, st.integers(50, 5000), st.booleans())
def test_chunk_size(seed, chunk_size, is_analog):
    made = rig(8, tau=5e-5, seed=seed)
    if is_analog:
        made = made.but(marker=3.3 * made.marker + noise(len(made.times), 0.4, seed))
    arguments = made.trace(), AnalysisOptions(voltage="3.3V", marker="marker"), AuxiliaryInputs()
    whole, chunked = analyze_detailed(*arguments)[0], analyze_detailed(*arguments, chunk_size)[0]
    assert figures(chunked) == pytest.approx(figures(whole), rel=1e-9)


@pytest.mark.full
@quick
@given(seeds, st.integers(200, 2000))
def test_the_coarse_grid_of_a_long_trace(seed, knots):
    made = rig(8, rate=1e6, tau=5e-5, seed=seed)
    arguments = made.trace(), AnalysisOptions(voltage="3.3V"), AuxiliaryInputs()
    fine, coarse = (
        analyze_detailed(*arguments)[0],
        analyze_detailed(*arguments, grid_knots=knots)[0],
    )
    assert figures(coarse) == pytest.approx(figures(fine), rel=1e-3)
    integrals = [[window.integral_j for window in result.windows] for result in (coarse, fine)]
    assert integrals[0] == pytest.approx(integrals[1], rel=1e-9)


@pytest.mark.full
@quick
@given(seeds, st.sampled_from([-3.7, 1e3, 86_400.25, 1.7e9]))
def test_time_offset(seed, offset_s):
    made = rig(8, 1e-1, 3e-1, 1e3, tau=5e-3, seed=seed)
    moved = made.but(times=made.times + offset_s)
    assert figures(moved.analyze()) == pytest.approx(figures(made.analyze()), rel=1e-4)


@quick
@given(seeds, st.integers(-2, 4), st.integers(-3, 5))  # less current reads as a bypassed meter
def test_scales_of_current_and_time(seed, current_exponent, time_exponent):
    made = rig(8, tau=5e-5, seed=seed)
    scaled = made.but(
        current=made.current * 10.0**current_exponent, times=made.times * 10.0**time_exponent
    )
    factor = 10.0 ** (current_exponent + time_exponent)
    assert net(scaled.analyze()) / factor == pytest.approx(net(made.analyze()), rel=1e-4)


def test_a_jls_file_that_several_threads_read(tmp_path):
    made = rig(8, tau=5e-5)
    np.savez(tmp_path / "a.npz", time_s=made.times, current_A=made.current, marker=made.marker)
    joulebyte.export(tmp_path / "a.npz", tmp_path / "a.jls", voltage="3.3V")
    trace = read_trace(tmp_path / "a.jls")
    assert trace.signal("current").is_thread_safe
    result = analyze_detailed(trace, AnalysisOptions(), AuxiliaryInputs(), chunk_size=64)[0]
    assert figures(result) == pytest.approx(figures(made.analyze()), rel=1e-5)
