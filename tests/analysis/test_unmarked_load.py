"""A load that nobody marked passes the same response as the calls: a boot, a job, a missed call."""

import numpy as np
import pytest
from faulty_benches import bench
from random_benches import SLOW_TAIL, impulse_response, random_bench
from random_odd_rigs import random_odd_rig


def boot(made):
    return made.boxes(
        0, made.starts[0] * made.random.uniform(0.2, 0.9), made.random.uniform(0.5, 4)
    )


def closing_report(made):
    start = made.ends[-1] + made.pause * made.random.uniform(0.5, 0.8)
    return made.boxes(start, made.pause, made.random.uniform(0.5, 4))


def few_jobs(made):
    starts = made.random.choice(made.ends[1:-1], 3) + made.pause * made.random.uniform(0.1, 0.6, 3)
    return made.boxes(starts, made.lengths[0], made.random.uniform(0.7, 4))


def slow_bench(seed):
    made = bench(np.random.default_rng(seed), count=(20, 36), length=(40, 100), apart=(4, 10))
    response = impulse_response(made.random, SLOW_TAIL, made.pause / 3, made.samples)
    return made.but(response=response, noise=made.noise / 3)


def verdicts(benches):
    """Return how many of the benches have a figure, and how many of those miss the truth."""
    pairs = [(one.analyze().rows[0].net_energy_j, one.truths()["a"]) for one in benches]
    held = [net.low < truths["net_energy_j"] < net.high for net, truths in pairs if net]
    return len(held), held.count(False)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("work", [boot, closing_report])
def test_work_at_an_end_of_the_trace_is_no_idle(work, seed):
    made = bench(np.random.default_rng(seed), count=(15, 30), length=(60, 150), reach=0.2)
    net = made.but(extra=work(made)).analyze().rows[0].net_energy_j
    assert net.value == pytest.approx(made.truths()["a"]["net_energy_j"], rel=0.01)


@pytest.mark.parametrize("count", [4, 9])
@pytest.mark.parametrize("seed", range(3))
def test_the_tail_of_a_long_last_window_is_no_closing_report(count, seed):
    made = bench(np.random.default_rng(seed), (count, count + 1), (20, 30), apart=(100, 120))
    made = made.but(
        lengths=np.append(made.lengths[:-1], 250),
        names=np.array([*"a" * (count - 1), "b"]),
        response=np.exp(-np.arange(2000) / 150) / 150.5,
        noise=made.noise / 10,
    )
    net = made.analyze(table=made.table).row("b").net_energy_j
    assert net.value == pytest.approx(made.truths()["b"]["net_energy_j"], rel=0.02)


@pytest.mark.full
@pytest.mark.parametrize("work", [boot, few_jobs])
def test_it_feeds_a_slow_tail_and_does_not_hide_it(work):
    figures, misses = verdicts(one.but(extra=work(one)) for one in map(slow_bench, range(16)))
    assert figures >= 12 and misses <= 2


@pytest.mark.full
def test_nor_do_calls_that_the_marker_missed():
    def with_missed_calls(made):
        is_kept = ~np.isin(np.arange(len(made.starts)), made.random.choice(len(made.starts), 3))
        columns = {name: getattr(made, name) for name in ("starts", "lengths", "heights", "names")}
        missed = made.boxes(made.starts[~is_kept], made.lengths[~is_kept])
        return made.but(extra=missed, **{name: one[is_kept] for name, one in columns.items()})

    figures, misses = verdicts(map(with_missed_calls, map(slow_bench, range(16))))
    assert figures >= 12 and misses <= 2


@pytest.mark.full
def test_a_ripple_in_step_with_a_slow_tail_is_neither_hum_nor_sure_work(shared):
    made = random_bench(40_143, recorded=True, slow=True)
    assert made.net().low < made.true_j < made.net().high


@pytest.mark.parametrize("seed", [20_105, 20_273])
def test_a_rest_above_pauses_that_ring_is_no_boot(seed):
    made = random_odd_rig(seed)
    assert made.net().low < made.true_j < made.net().high
