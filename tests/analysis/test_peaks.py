"""A row's peak is the highest reading that its own load causes, wherever that shows."""

import numpy as np
import pytest
from faulty_benches import LOAD_A, bench


@pytest.mark.parametrize("seed", range(12))
def test_a_late_meter_keeps_the_peak(seed):
    random = np.random.default_rng(seed)
    made = bench(random, apart=(6, 10), reach=0)
    late = np.arange(int(made.lengths[0] * random.uniform(0.3, 2)))
    response = late == late[-1] if seed % 2 else np.ones(len(late)) / len(late)
    made = made.but(response=1.0 * response, noise=made.noise / 10)
    (row,) = made.analyze().rows
    assert row.peak_current_a == pytest.approx(LOAD_A * made.current.max(), rel=0.02)


@pytest.mark.parametrize("delay", [0, 6])
def test_higher_work_beside_a_window_is_not_its_peak(delay):
    made = bench(np.random.default_rng(1), length=(60, 61), apart=(8, 9), reach=0)
    radio = made.boxes(np.append(made.starts - 40, made.ends), 40, 3.0)
    made = made.but(extra=radio, response=np.append(np.zeros(delay), 1), noise=made.noise / 10)
    (row,) = made.analyze(table=made.table).rows
    assert row.peak_current_a == pytest.approx(LOAD_A * (1 + made.idle), rel=0.03)


def test_clipping_in_the_first_readings_beside_other_work_is_a_bound():
    made = bench(np.random.default_rng(1), length=(60, 61), apart=(8, 9), reach=0)
    made = made.but(starts=made.starts.round(), noise=made.noise / 10)
    wake_up = made.boxes(np.append(made.starts - 40, made.ends), 40, 0.5)
    made = made.but(extra=wake_up + made.boxes(made.starts, 2, 9.0))
    (row,) = made.analyze(np.minimum(made.current, 3), table=made.table).rows
    assert row.other_work_j and row.net_energy_j.open_side == 1
