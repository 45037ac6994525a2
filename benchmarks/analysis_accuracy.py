"""Measures the error of the net energy, and how often its interval holds the truth.

Name parts to run only those: rigs, gpu, benches, wake-ups, slow, few, meters, lone, odd, programs,
batches, timers, detect, phases, surrounded, filters, filters-surrounded.
"""

import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests" / "support"))

from filters import FILTERS  # noqa: E402
from hard_cases import CASES  # noqa: E402
from outside import SHARED  # noqa: E402
from random_batches import random_batches  # noqa: E402
from random_benches import (  # noqa: E402
    RESPONSES,
    judged,
    outcomes,
    random_bench,
    scores,
    without_marks,
)
from random_odd_rigs import random_odd_rig  # noqa: E402
from random_programs import (  # noqa: E402
    random_errands,
    random_filtered,
    random_program,
    random_radio,
    random_rtos,
    random_slow_wake_up,
    random_surroundings,
    random_timer,
)
from random_wakeups import random_wakeups  # noqa: E402
from rigs import VOLTS  # noqa: E402

import joulebyte  # noqa: E402

SEEDS = 8
FIRST_SEED = 20_000  # the estimator was tuned on lower seeds


def between_edges_j(result, idle_w):
    """Return the mean energy of a window, less one idle level for the whole trace."""
    return np.mean([w.integral_j - idle_w * (w.end_s - w.start_s) for w in result.windows])


def rigs():
    print(f"Simulated rigs: the worst error of {SEEDS} seeds\n{'':56}joulebyte  edge to edge")
    for name, (case, _) in CASES.items():
        errors = []
        for seed in range(SEEDS):
            result, rig = case(seed)
            truth_j = VOLTS * rig.load_a * np.mean(rig.ends - rig.starts)
            outside_j = result.trace.integral_j - sum(w.integral_j for w in result.windows)
            outside_s = result.trace.duration_s - sum(w.end_s - w.start_s for w in result.windows)
            found = (
                result.rows[0].net_energy_j.value,
                between_edges_j(result, outside_j / outside_s),
            )
            errors.append(np.abs(np.array(found) / truth_j - 1))
        print("{:56}{:9.2%}{:14.1%}".format(name, *np.max(errors, axis=0)))


def gpu():
    print("\nThe H100 recording: the worst cipher at each length, against its longest windows")
    example = ROOT / "examples" / "h100-chacha"
    for name, flags in (("counter", {}), ("power column", {"power": "power"})):
        result = joulebyte.analyze(
            example / "counter.csv", windows=example / "windows.csv", **flags
        )
        idle_w = result.rows[0].idle_power_w.value
        cases = {}
        for w in result.windows:
            edges_j = w.integral_j - idle_w * (w.end_s - w.start_s)
            cases.setdefault(w.label, {}).setdefault(w.calls, []).append((w.net_j, edges_j))
        per_call = [[np.mean(one[n], axis=0) / n for n in sorted(one)] for one in cases.values()]
        errors = np.abs(np.array(per_call) / np.array(per_call)[:, -1:, :1] - 1).max(axis=0)
        for calls, error in zip(sorted(next(iter(cases.values()))), errors, strict=True):
            print("{:56}{:9.2%}{:14.1%}".format(f"{name}, {calls} calls", *error))


def show(title, found, by_kind):
    refused = sum(np.isinf(error) for _, _, error, _ in found)
    print(f"\n{title}; {refused} gave no figure, which counts as a miss")
    print(f"{'':34}  count  interval holds  90% of errors below  median half-width")
    kinds = sorted(set().union(*(row[0] for row in found))) if by_kind else []
    for kind in (None, *kinds):
        print("{:34}{:7}{:16.1%}{:21.2%}{:19.2%}".format(kind or "all", *scores(found, kind)))
    far = sum(error > max(2 * half_width, 0.02) for _, _, error, half_width in found)
    print(f"{far} were off by more than 2% and twice their half-width.")


def benches(title, count, by_kind=False, first=FIRST_SEED, **choices):
    show(title, outcomes(range(first, first + count), SHARED.is_dir(), **choices), by_kind)


def drawn(title, draw, count=300):
    found = [judged(draw(seed)) for seed in range(FIRST_SEED, FIRST_SEED + count)]
    show(title, found, by_kind=True)


def few_windows():
    def draw(seed, slow):
        is_recorded = SHARED.is_dir() and seed % 3 == 0
        return random_bench(seed, is_recorded, extras=False, slow=slow, calls=2 + seed // 3 % 8)

    drawn("Random benches of two to nine windows", lambda seed: draw(seed, False), 200)
    drawn("The same with a tail that outlasts the pause", lambda seed: draw(seed, True), 200)


def programs():
    drawn("Simulated programs that mark only some of their work", random_program)
    drawn("Windows beside work that varies, or comes only with some", random_surroundings)
    drawn("Other jobs at any distance from some or all calls", random_errands)
    drawn("Calls beside a radio", random_radio)
    drawn("Wake-ups behind a response that may outlast them", random_slow_wake_up)


def timers():
    drawn("Calls in step with the tick of an RTOS", random_rtos)
    drawn("The same, every two or three ticks", lambda seed: random_rtos(seed, (2, 3)))
    drawn("The same, at every tick", lambda seed: random_rtos(seed, (1,)))
    drawn("Calls in step with the mains", random_timer)


def lone(count=500):
    found = [random_filtered(seed, (1, 2)) for seed in range(FIRST_SEED, FIRST_SEED + count)]
    shares = [net / bench.true_j for bench in found if (net := bench.net())]
    bare = [abs(one.value - 1) for one in shares if one.low is None and one.high is None]
    bounded = [one for one in shares if one.low is not None]
    holds = [one.low <= 1 <= (one.high or np.inf) for one in bounded]
    print(f"\nOne window behind a meter's filter; {count - len(shares)} of {count} gave no figure")
    print(f"{len(holds)} have an interval or a bound, of which {np.mean(holds):.1%} hold.")
    print(f"Of the {len(bare)} others, {np.sum(np.array(bare) > 0.02)} are over 2% off, ", end="")
    print(f"and the worst {max(bare):.1%}.")


def detect(count=300):
    seeds = range(FIRST_SEED, FIRST_SEED + count)
    found = [judged(without_marks(seed, SHARED.is_dir())) for seed in seeds]
    show("Random benches with one label, and no marks but --detect", found, by_kind=False)


def wake_ups(title, count, responses=RESPONSES, **choices):
    """Show the phases and the whole windows of `count` wake-ups behind each kind of response."""
    parts, wholes, apart = [], [], 0.0
    for number, response in enumerate(responses * count):
        # Half of those that are surrounded have flat phases over plain noise.
        faults = not choices or number // len(responses) % 2 == 0
        wakeups = random_wakeups(FIRST_SEED + number, response, faults, **choices)
        result = wakeups.analyze()
        for found, labels in ((parts, None), (wholes, ["wake"])):
            found += [({response}, *outcome) for _, *outcome in wakeups.outcomes(result, labels)]
        whole, *rows = (row.energy_j.value * row.calls for row in result.rows if row.energy_j)
        apart = max(apart, abs(sum(rows) / whole - 1) if rows else 0)
    show(f"The phases of simulated wake-ups, {title}", parts, by_kind=True)
    show("Their whole windows", wholes, by_kind=True)
    print(f"The parts add up to the whole within {apart:.0e} of it.")


if __name__ == "__main__":
    parts = {
        "rigs": rigs,
        "gpu": gpu,
        "benches": lambda: benches("Simulated random benches", 1000, by_kind=True, first=70_000),
        "wake-ups": lambda: benches("The same inside a wake-up", 150, wake=True),
        "slow": lambda: benches(
            "The same with a tail that outlasts the pause", 200, first=40_000, slow=True
        ),
        "few": few_windows,
        "meters": lambda: drawn("Few or many windows behind a meter's filter", random_filtered),
        "lone": lone,
        "odd": lambda: drawn("Odd meters, supplies and markers", random_odd_rig, 700),
        "programs": programs,
        "batches": lambda: drawn("Several calls in each wake-up", random_batches),
        "timers": timers,
        "detect": detect,
        "phases": lambda: wake_ups("over any background", 30),
        "surrounded": lambda: wake_ups("with other work around", 20, is_surrounded=True),
        "filters": lambda: wake_ups("behind filters", 10, FILTERS),
        "filters-surrounded": lambda: wake_ups(
            "behind filters, with other work around", 10, FILTERS, is_surrounded=True
        ),
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
