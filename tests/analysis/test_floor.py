"""A meter that shows nothing below some floor makes idle read high."""

import numpy as np
import pytest
from faulty_benches import bench


def noisy_bench(seed, idle):
    """Return a bench with much noise, whose idle is a multiple of that, drawn from a range."""
    made = bench(random := np.random.default_rng(seed), count=(20, 30), length=(80, 150), reach=0.1)
    size = random.uniform(0.04, 0.12)
    return made.but(idle=size * random.uniform(*idle), noise=random.normal(0, size, made.samples))


def assert_holds(made, read):
    (row,), truths = made.analyze(read, table=made.table).rows, made.truths()["a"]
    for name in ("net_energy_j", "idle_power_w"):
        assert getattr(row, name).low < truths[name] < getattr(row, name).high
    return row.net_energy_j.value / truths["net_energy_j"] - 1


@pytest.mark.parametrize("seed", range(8))
def test_noise_that_is_cut_off_at_zero_is_put_back(seed):
    made = noisy_bench(seed, idle=(0, 0.5))
    assert_holds(made, np.maximum(made.current, 0).round(2))
    # The floor also cuts off the dips of ringing, which no fit of the noise can put back.
    made = made.but(response=np.ones(1)) if made.response.min() < -0.01 else made
    assert abs(assert_holds(made, np.maximum(made.current, 0).round(2))) < 0.01


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("idle", "meter"),
    [
        ((0, 1), lambda current: np.maximum(current, 0).round(1)),  # too coarse for a pile
        ((-2, -0.5), lambda current: np.maximum(current, 0)),  # an offset below zero
        ((0, 1), np.abs),
        ((0.5, 2), lambda current: np.maximum(current, 0.5).round(3)),  # a range that starts higher
    ],
)
def test_the_interval_holds_an_idle_that_the_meter_hides(seed, idle, meter):
    made = noisy_bench(seed, idle)
    assert_holds(made, meter(made.current))


@pytest.mark.parametrize("width", [1, 2.5, 12])
def test_ticks_on_an_idle_of_zero_are_no_noise_that_is_cut_off(width):
    made = bench(np.random.default_rng(2), count=(20, 30), length=(80, 150), reach=0)
    ticks = made.boxes(np.arange(0, made.samples, 4.37 * width), width, 0.2)
    made = made.but(idle=0, noise=0 * made.noise, extra=ticks)
    net = made.analyze(made.current.round(4), table=made.table).rows[0].net_energy_j
    assert net.value == pytest.approx(made.truths()["a"]["net_energy_j"], rel=0.01)


def test_a_steady_idle_beside_a_load_of_a_few_steps_has_no_floor():
    made = bench(np.random.default_rng(3), length=(80, 150), reach=0)
    read = 0.2 + made.marker * (1 + made.noise / made.noise.std() / 200).round(2)
    assert "floor" not in made.analyze(read).rows[0].net_energy_j.systematic
