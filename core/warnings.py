"""Every warning and note that a result can carry.

A warning says why an interval is wide or a figure is missing, and what to do. It never excuses a
wrong figure. A note says what was merely assumed.
"""

from enum import Enum

from joulebyte.core.record import Record

_NOTES = (
    "accuracy-unknown", "assumed", "battery-unsourced", "cheapest", "clock-extrapolated",
    "cycles-supplied", "drift", "edges-only", "idle-below-offset", "no-control", "no-duration",
    "one-compiler", "one-window", "outside-edges", "row-order", "rows-left-out", "session-parts",
    "spot-reading", "stubbed", "unit-assumed", "unsourced",
)  # fmt: skip


class ResultWarning(Record):
    """A warning in a result: a stable code, and a message with the cause and the remedy."""

    code: str
    message: str

    @property
    def is_note(self) -> bool:
        return self.code in _NOTES

    @property
    def cause(self) -> str:
        """The message without its remedy."""
        kind = WarningCode.__members__.get(self.code.upper().replace("-", "_"))
        return self.message.removesuffix(kind.value).rstrip() if kind else self.message


class WarningCode(Enum):
    """The kinds of warning. A member's name gives the code, and its value is the remedy."""

    # The load's level is missing, as behind AC coupling.
    AC_COUPLED = "Set the channel to DC coupling, and record again."
    # The meter's accuracy is not stated, so the interval has an allowance for it.
    ACCURACY_UNKNOWN = (
        "Give the accuracy with --gain-error, --offset-error, --shunt-tolerance and "
        "--voltage-tolerance."
    )
    # A value that was not given is taken as usual, or spanned by the interval.
    ASSUMED = "If that is wrong, give the true value."
    # Figures of the cell or the radio have no source.
    BATTERY_UNSOURCED = "Copy its TOML file, and enter the figures from your part's data sheet."
    # The current is above what the cell is rated for.
    BEYOND_RATING = "Add a buffer capacitor or cells in parallel, or choose another cell."
    # The shunt drops a notable part of a constant voltage.
    BURDEN_VOLTAGE = "Give the voltage before the shunt with --supply, or record it at the load."
    # Idle draws nearly as much as the work.
    BUSY_IDLE = "Let the chip sleep between windows, or quote the gross energy."
    # The meter saturated, so the figure is only a lower bound.
    CLIPPING = "Choose a wider meter range or a smaller shunt."
    # Only the cheapest build of a cipher is shown.
    CHEAPEST = "Leave out --best to see every variant."
    # The chip's current is known only at other clocks.
    CLOCK_EXTRAPOLATED = "Use a clock at which the current is known, or measure the board."
    # An energy counter went down.
    COUNTER_DROP = "If the counter wraps, give its range with --counter-range."
    # The file ends early.
    CUT_OFF = "Check that the file was saved whole."
    # The cycles were given, and no code was run.
    CYCLES_SUPPLIED = "Check that they were counted on this chip, with the same clock and caches."
    # The time depends on the data, so the figure is a mean over many inputs.
    DATA_DEPENDENT = "The interval is that of the mean, so allow more for a single call."
    # Idle changes over the recording, and the analysis follows it.
    DRIFT = "Let the board warm up, and run the cases in random order."
    # There is no idle to take off, so only the integral between the edges is given.
    EDGES_ONLY = "Record idle before and after the work, or give it with --idle."
    # A window holds few readings.
    FEW_SAMPLES = "Put more calls in each window, or sample faster."
    # The first call after a reset costs more than the later ones, which the figures are of.
    FIRST_CALL = "Add it once for each reset, or for each sleep that loses RAM."
    # Samples were lost, and the windows that they touch are left out.
    GAP = "Lower the sample rate or the computer's load, and record again."
    # The meter cannot tell idle from zero.
    IDLE_BELOW_OFFSET = "Measure sleep on a finer range, or run `analyze` with --zero."
    # Bursts that recur were taken as idle.
    IDLE_PULSES = "If they are work, mark the windows with a GPIO."
    # Idle is far above the chip's sleep current.
    IDLE_UNEXPECTED = "Unplug the debugger, power-cycle the board and check the sleep state."
    # Readings such as overload codes became gaps.
    IMPOSSIBLE_READING = "Check the meter's range and wiring there, and record again."
    # The repeats ended before the interval was as narrow as was asked.
    IMPRECISE = "Raise --time-limit, or ask for a looser --precision."
    # The recording was cut off, or is still going on.
    INCOMPLETE = "The data before that point is valid. Record again to get the rest."
    # The windows do not fit the count or the order of their labels.
    LABEL_ORDER = "Check the windows in --json, or name them in a --windows table."
    # The power leads or lags the windows.
    MARKER_LAG = "If the windows are on another clock, pass --sync."
    # The power shows that the marker is active-low, or pulses.
    MARKER_STYLE = "If that is wrong, give --marker-style."
    # The calibration that the meter holds is missing or doubtful.
    METER_CALIBRATION = "Check the meter on a resistor of known value."
    # There are no empty windows, so the overhead of a window is in the figure.
    NO_CONTROL = "Add empty windows labelled 'control'."
    # The file has energies and no times.
    NO_DURATION = "Run perf with -e duration_time too, or give 1/seconds with --rate."
    # This computer has no meter and no stated power, so only time is given.
    NO_ENERGY = "Name a --meter, give --watts, or use a file from `joulebyte calibrate`."
    # A case has no battery life.
    NO_LIFE = "The lives of the others do not depend on it."
    # The scope or the marker did not fire.
    NO_TRIGGER = "Check the marker's wire, and that the firmware runs."
    # The computer's governor, turbo or other load can change the figures.
    NOISY_HOST = "The figures hold for this state of the machine only."
    # Each cipher was built one way, and another compiler can reverse their order.
    ONE_COMPILER = "Try both in one run with --cc clang,gcc."
    # One window gives no interval.
    ONE_WINDOW = "Record five windows or more."
    # Work beside the windows is counted neither with them nor as idle.
    OTHER_WORK = "Sleep before and after each window, or add empty windows labelled 'control'."
    # Some windows lie far from the others, and are kept in the mean.
    OUTLIERS = "Mask interrupts in the window, and warm up first."
    # A notable part of the energy flowed outside the edges, and is counted.
    OUTSIDE_EDGES = "Put more calls in each window to make this share smaller."
    # Windows or phases overlap without nesting.
    OVERLAP = "Mark phases that follow each other, or that lie one inside the other."
    # Windows were lost, or readings wrapped round, because the meter went out of range.
    OVERRANGE = "Choose a wider range or a smaller shunt, or a logger that the load cannot hold up."
    # A window is cut by the start or end of the trace, and is left out.
    PARTIAL_WINDOW = "Start recording before the firmware starts, and stop after it ends."
    # The work's length is unknown, and so is the sag of the cell.
    PULSE_UNKNOWN = "Give it with --time, to narrow the range."
    # A bundle's raw data now give other figures than it holds.
    RECOMPUTED = "To reproduce them, use the version of joulebyte that made the bundle."
    # The meter's step is coarse for this load.
    RESOLUTION = "Choose a finer meter range or a larger shunt."
    # The current or the energy is negative.
    REVERSED_LEADS = (
        "Swap the leads or give --probe CHANNEL=-1; if they are right, check the marker."
    )
    # Rows that are no samples, such as a total, were left out.
    ROWS_LEFT_OUT = "If one is a case of its own, give it another label."
    # The rows were not one recording in order of time, and were arranged.
    ROW_ORDER = "If that is wrong, split the file there."
    # Current seems to bypass the meter.
    SECOND_SUPPLY = "Unplug USB and the debugger, which bypass the meter, and check the leads."
    # A scenario's session is a sum of parts that were measured apart.
    SESSION_PARTS = "`joulebyte battery` adds a radio."
    # The scope's memory forces a low sample rate.
    SHALLOW_MEMORY = "Raise the scope's memory depth, or lower --rate to the rate that it reaches."
    # A size lies beyond those that were measured.
    SIZE_EXTRAPOLATED = "Measure the sizes that the load uses."
    # Lines that hold no sample were skipped.
    SKIPPED_LINES = "Each may be a lost row. If they are only remarks, begin them with #."
    # The figures come from single readings, and not from a trace.
    SPOT_READING = "For a more exact figure, record a trace with `joulebyte capture`."
    # Equal readings amid noise, or zeros that interrupt the others at random, became gaps.
    STALE_READINGS = "Check the link between the meter and its logger."
    # The power of like windows steps or drifts, for a long stretch.
    STEP_CHANGE = "Check the leads and the meter's range. If the work changes there, label it."
    # The power shows that some of the marker's pulses are glitches or boot.
    STRAY_EDGES = "Pull the marker down and shorten its wire. --windows can list any window."
    # A firmware ran with stubs for its peripherals.
    STUBBED = "Measure the board to count what its peripherals and interrupts draw."
    # Time stamps were repaired.
    TIME_STAMPS = "Let the meter stamp its own samples at a steady rate, or give it with --rate."
    # The board's time differs from what was planned or simulated.
    TIMING = "Check the board's clock and crystal, and give it with --clock."
    # A column states no unit, and only one fits.
    UNIT_ASSUMED = "If the unit is another, run `analyze` with --unit."
    # Windows have no whole label frame of their own.
    UNLABELLED = "Check the marker's wire, and that its shortest pulse spans three samples."
    # The rows that are compared differ in their settings.
    UNLIKE = "Run both sides under the same conditions if you can."
    # The tail outlasts the pause, or idle cannot be told from it.
    UNSETTLED = "Leave longer pauses between windows, and record idle before the first."
    # Figures of the target have no source.
    UNSOURCED = "Measure the board, or give a target file whose figures name their sources."
    # The code was not checked against known answers.
    UNVERIFIED = "Put a known-answer file beside or above its sources, or install a second library."
    # The windows of one case differ much in length.
    VARYING = "Check that the labels, sizes and calls follow the firmware's order."
    # The fitted model predicts the kernels that were left out poorly.
    WEAK_CALIBRATION = (
        "Check the rows' warnings, the clock and the wait states, and calibrate again."
    )

    @property
    def code(self) -> str:
        return self.name.lower().replace("_", "-")

    def warn(self, cause: str) -> ResultWarning:
        """Return a warning whose message is `cause` followed by the remedy."""
        return ResultWarning(code=self.code, message=f"{cause} {self.value}")
