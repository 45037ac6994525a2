"""Figures per byte, ranks, ratios and size fits."""

import numpy as np
import pytest
from scipy.stats import ttest_ind_from_stats

from joulebyte.analysis.summary.ranking import summarise
from joulebyte.core.errors import InputError
from joulebyte.core.estimate import Estimate
from joulebyte.core.result import Result, Row


def row(label, joules, size=64, ad=0, random=0.001, operation="encrypt"):
    energy = Estimate.of(joules, random * joules, 9, {"gain": 0.05})
    fields = {"bytes": size, "ad_bytes": ad, "operation": operation, "source": "measured"}
    return Row(label=label, energy_j=energy, net_energy_j=energy, **fields)


def summary(*rows, **options):
    return summarise(Result(rows=list(rows)), **options)


def test_per_byte_counts_the_message_and_is_unknown_at_zero():
    rows = row("a", 96, 64, 32), row("a", 96, 0, 32)
    assert [r.energy_per_byte_j and r.energy_per_byte_j.value for r in summary(*rows).rows] == [
        1.5,
        None,
    ]
    assert [r.energy_per_byte_j.value for r in summary(*rows, per="total").rows] == [1, 3]


def test_ranks_admit_ties_and_ignore_a_shared_gain_error():
    rows = summary(row("a", 1.0), row("b", 1.001), row("c", 1.01), row("d", 0.1, size=16)).rows
    assert [r.rank for r in rows] == [1, 1, 3, 1]


def test_gain_error_cancels_in_a_ratio():
    ratio = summary(row("a", 1.0), row("b", 2.0), baseline="a").rows[1].net_ratio
    assert (ratio.value, ratio.systematic) == (2, {})
    assert ratio.high == pytest.approx(2 * (1 + 2.101 * 0.001 * 2**0.5), rel=1e-5)


def test_an_unknown_baseline_names_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'ascon'"):
        summary(row("ascon", 1), baseline="acson")


def test_set_up_message_and_associated_data_are_fitted_apart_for_each_operation():
    fits = summary(
        *(
            row("a", setup + 3 * size + 2 * ad, size, ad, operation=operation)
            for operation, setup in (("encrypt", 100), ("decrypt", 150))
            for size in (16, 64, 256)
            for ad in (0, 32)
        )
    ).fits
    found = [(f.setup_j.value, f.per_byte_j.value, f.per_ad_byte_j.value) for f in fits]
    assert found == [pytest.approx((100, 3, 2)), pytest.approx((150, 3, 2))]
    assert fits[0].per_byte_j.systematic == pytest.approx({"gain": 0.05})


def test_two_ciphers_cross_where_their_lines_meet():
    lines = {"light": (100, 5), "heavy": (400, 2)}
    rows = (row(name, a + b * n, n) for name, (a, b) in lines.items() for n in (16, 64, 256))
    (crossing,) = summary(*rows).crossovers
    assert (crossing.cheaper_below, crossing.extrapolated) == ("light", False)
    assert (
        crossing.bytes.low < 100 == pytest.approx(crossing.bytes.value)
        and crossing.bytes.high < 103
    )


def test_a_row_with_no_interval_has_no_rank_among_others():
    once = row("once", 0.5).replace(energy_j=Estimate.of(0.5), net_energy_j=Estimate.of(0.5))
    assert [r.rank for r in summary(row("a", 1), once, row("b", 2)).rows] == [1, None, 2]
    assert summary(once).rows[0].rank is None


def test_ranks_agree_with_scipys_welch_test():
    draw = np.random.default_rng(3)
    stats = [(draw.uniform(1, 2), draw.uniform(0.01, 0.5), draw.integers(2, 20)) for _ in range(25)]
    energies = [Estimate.of(mean, sd / n**0.5, n - 1, {"gain": 0.6}) for mean, sd, n in stats]
    rows = [Row(label=str(k), source="measured", energy_j=e) for k, e in enumerate(energies)]

    def is_lower(one, other):
        test = ttest_ind_from_stats(*one, *other, equal_var=False, alternative="less")
        return test.pvalue < 0.025

    expected = [1 + sum(is_lower(one, other) for one in stats) for other in stats]
    assert [r.rank for r in summary(*rows).rows] == expected
    assert len(set(expected)) > 5


@pytest.mark.full
def test_the_intervals_of_fits_and_crossings_hold_the_truth():
    draw, held = np.random.default_rng(4), []
    for _ in range(200):
        rows = [
            row(name, (a + b * n) * (1 + 0.01 * draw.standard_normal()), n, random=0.01)
            for name, a, b in (("light", 100, 5), ("heavy", 400, 2))
            for n in (16, 64, 128, 256)
        ]
        result = summary(*rows)
        found = result.fits[0].setup_j, result.crossovers[0].bytes
        held.append([estimate.low < 100 < estimate.high for estimate in found])
    assert np.mean(held, axis=0).min() >= 0.93
