"""What is known of a target's cases before any meter, and how it becomes rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from joulebyte.configs.host import HostPower
from joulebyte.configs.target import Target
from joulebyte.core.estimate import Estimate
from joulebyte.core.frame import LONGEST_TEXT
from joulebyte.core.options.measure import Sdk
from joulebyte.core.result import CaseCounts, Failure, Row
from joulebyte.core.statement import FIGURES, StatedCase, StatedFigure, name_of
from joulebyte.core.warnings import ResultWarning, WarningCode
from joulebyte.core.window import Case
from joulebyte.models.power.host import with_modelled_energy
from joulebyte.models.power.model import PowerModel

_FROM_ANALYSIS = (
    "source", "boundary", "meter", "idle_kind", "energy_j", "net_energy_j", "charge_c", "time_s",
    "idle_power_w", "calls", "windows", "peak_current_a", "settling", "supply_v", "notes",
    "other_work_j",
)  # fmt: skip
_FROM_SIMULATOR = (
    "cycles", "instructions", "code_bytes", "ram_bytes", "stack_bytes", "heap_bytes",
    "device_class", "wait_states", "speedup", "inputs", "cycles_spread", "first_call_cycles",
    "total_code_bytes",
)  # fmt: skip
TIMING_SLACK = 1.3  # tuned: above every error of the simulators' timing against silicon
_OPERATION_BYTES = 40  # of a frame's text, kept free for the operation


def case_of(counts: CaseCounts) -> Case:
    """Return the case as its windows are labelled. A label too long for a frame keeps its end."""
    label = counts.full_label.encode()[_OPERATION_BYTES - LONGEST_TEXT :].decode(errors="ignore")
    return Case(label, counts.bytes, counts.ad_bytes, counts.operation)


def folder_name(target: Target, clock_hz: float, has_other_clocks: bool) -> str:
    """Return the name under which a run keeps one chip's counts and recordings."""
    return f"{target.name}-{clock_hz / 1e6:.9g}MHz" if has_other_clocks else target.name


def _merged(counts: CaseCounts, analysed: Row, **changes: Any) -> Row:
    figures = {name: getattr(analysed, name) for name in _FROM_ANALYSIS}
    return counts.to_row(**figures | changes, warnings=[*counts.warnings, *analysed.warnings])


def _with_idle_named(row: Row, state: str | None) -> Row:
    """Name the chip's state in a row whose idle is that between its windows."""
    return row.replace(idle_kind=state) if state and row.idle_kind == "local" else row


@dataclass(frozen=True, kw_only=True)
class _Cases:
    cases: list[CaseCounts]
    failures: list[Failure] = field(default_factory=list)
    skipped: list[Failure] = field(default_factory=list)
    warnings: list[ResultWarning] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class SimulatorCounts(_Cases):
    """What the simulator counted on one chip."""

    target: Target
    clock_hz: float
    sdk: Sdk | None = None  # that built the board's image, which is then not the one counted
    sdk_keeps_clock: bool = False
    idle_state: str | None = None  # in which a real board waits between windows
    has_other_clocks: bool = False  # whether the run has this chip at other clocks too

    @property
    def name(self) -> str:
        return folder_name(self.target, self.clock_hz, self.has_other_clocks)

    @property
    def model(self) -> PowerModel:
        return PowerModel(self.target, self.clock_hz)

    def with_modelled_energy(self, counts: CaseCounts) -> Row:
        return self.model.with_modelled_energy(counts)

    def with_measured_energy(self, counts: CaseCounts, analysed: Row) -> Row:
        analysed = self.model.with_spread_of_inputs(counts, analysed)
        if analysed.source == "simulated":  # it rests on the model, and keeps the model's errors
            modelled = self.with_modelled_energy(counts)
            terms = modelled.energy_j.systematic if modelled.energy_j else {}
            widened = {
                name: figure.widened(own.systematic if (own := getattr(modelled, name)) else terms)
                for name in _FROM_ANALYSIS
                if isinstance(figure := getattr(analysed, name), Estimate)
            }
            settling = {count: one.widened(terms) for count, one in analysed.settling.items()}
            row = _merged(
                modelled, analysed, **widened, settling=settling, supply_v=modelled.supply_v
            )
            return _with_idle_named(row, modelled.idle_kind)
        more = "; the same outputs on the board" if counts.cycles else ""
        verified_by = f"{counts.verified_by}{more}"
        row = _merged(counts, analysed, features={}, verified_by=verified_by)
        row = _with_idle_named(row, self.idle_state)
        if self.sdk:
            row = row.replace(clock_hz=self.clock_hz if self.sdk_keeps_clock else None)
            return row.replace(**dict.fromkeys(_FROM_SIMULATOR), compiler=f"that of {self.sdk}")
        assert row.time_s
        ratio = row.time_s.value / self.model.time_s(counts) if counts.cycles else 1
        if not 1 / TIMING_SLACK < ratio < TIMING_SLACK:
            cause = f"A call takes {ratio:.1f} times what the simulator counts."
            warnings = [*row.warnings, WarningCode.TIMING.warn(cause)]
            return row.replace(cycles=None, speedup=None, wait_states=None, warnings=warnings)
        return row.replace(clock_hz=self.clock_hz)


@dataclass(frozen=True, kw_only=True)
class HostTimings(_Cases):
    """What this computer took. `seconds` has each case's time per call, window by window."""

    name: str
    power: HostPower | None
    seconds: list[list[float]]
    facts: dict[str, Any]

    def with_modelled_energy(self, counts: CaseCounts) -> Row:
        row = counts.to_row()
        return with_modelled_energy(row, self.power, self.name) if self.power else row

    def with_measured_energy(self, counts: CaseCounts, analysed: Row) -> Row:
        return _merged(counts, analysed, time_s=counts.time_s)


CaseData = SimulatorCounts | HostTimings


def stated_cases(data: CaseData) -> Iterator[StatedCase]:
    """Yield the model's errors on each case, which a trace that was simulated from it keeps."""
    for counts in data.cases:
        row = data.with_modelled_energy(counts)
        figures = {
            name: StatedFigure(terms=figure.systematic)
            for name in FIGURES
            if (figure := getattr(row, name))
        }
        yield StatedCase(name=name_of(case_of(counts)), figures=figures)
