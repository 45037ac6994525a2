"""The command `battery`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from joulebyte.analysis.signals.channels import choose_load
from joulebyte.analysis.signals.integration import integrator
from joulebyte.api.analyze import Stored, load, paths_of
from joulebyte.api.keywords import BatteryKeywords
from joulebyte.api.measure import measure
from joulebyte.capture.runs import store
from joulebyte.capture.runs.recordings import analyze_recording, open_recording
from joulebyte.configs.product import READING, ProductFile, load_product
from joulebyte.core.columns import Floats
from joulebyte.core.errors import InputError, unknown_name
from joulebyte.core.files import atomically, require_writable
from joulebyte.core.lifetime import Lifetimes
from joulebyte.core.options.analysis import AnalysisOptions, advice_for
from joulebyte.core.options.base import Route, refuse
from joulebyte.core.options.battery import BatteryOptions, ProductOptions
from joulebyte.core.result import Result
from joulebyte.models.battery.lifetimes import estimate_lifetimes
from joulebyte.models.battery.loads.pulses import Recording, Samples
from joulebyte.models.battery.loads.sources import Sources

_PLOTS = (".png", ".svg", ".pdf")
_LOADS = ("energy", "load", "trace", "scenario")


def battery(source: Stored | None = None, **keywords: Unpack[BatteryKeywords]) -> Lifetimes:
    """Return how long a product lasts, from its TOML file, a run, a result or a recording."""
    options = BatteryOptions.parse(keywords)
    path = Path(source) if isinstance(source, str | Path) else None
    file = load_product(path) if path and is_product(path) else None
    is_recording = bool(path and not file and not _holds_result(path))
    if not is_recording:
        reading = [*options.given_of(*READING), *(["marker"] if options.marker else [])]
        refuse({"that needs a recording as the load": reading})
    if options.time and not (is_recording or options.energy):
        refuse({"that needs --energy, or a recording as the load": ["time"]})
    if file:
        options = _with_product(options, file)
    elif is_recording:
        options = options.replace(trace=True)
    _require_sense(options, keywords, source, file)
    given = None if source is None or file or is_recording else load(source)

    sources = Sources(given, path, load, _recording, measure)
    lifetimes = estimate_lifetimes(options, file, sources)
    if options.plot:
        from joulebyte.reports.life_plots import save_life_plots  # Matplotlib is slow to load

        with atomically(options.plot) as scratch:
            save_life_plots(lifetimes, scratch)
    return lifetimes


def is_product(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def _holds_result(path: Path) -> bool:
    return store.is_run(path) or path.suffix.lower() == ".json"


def _with_product(options: BatteryOptions, file: ProductFile) -> BatteryOptions:
    """Return the file's settings, with the flags laid over them."""
    loads = [name for name in (*_LOADS, "radio", "ciphers", "target") if getattr(options, name)]
    refuse({"the product's file states its activities": loads})
    stated = file.given_of(ProductOptions)
    if options.cell:  # the file's capacity is that of its own cell
        stated.pop("capacity", None)
    return BatteryOptions.parse(stated | options.given)


def _require_sense(
    options: BatteryOptions, keywords: Mapping[str, Any], source: object, file: ProductFile | None
) -> None:
    routes = {
        Route.SCENARIO: (options.scenario or options.load) and source is None,
        Route.RADIO: options.radio or options.load or file,
        Route.CELL: options.cell or options.life,
        Route.BUCK: options.supply == "buck",
    }
    options.require_effect(keywords, routes)
    if not (options.cell or options.capacity or (options.life and not options.plot)):
        raise InputError("Give a --cell, a --capacity, or the --life that you want.")
    if sum(bool(getattr(options, name)) for name in _LOADS) > 1:
        raise InputError("--energy, --load, --trace and --scenario exclude each other.")
    if options.trace and source is None:
        raise InputError("--trace needs a run.")
    if options.energy and source is not None:
        raise InputError("Give a run or --energy, not both.")
    if options.plot:
        if options.plot.suffix.lower() not in _PLOTS:
            raise unknown_name("plot format", options.plot.suffix, _PLOTS)
        inputs = paths_of(source) if isinstance(source, str | Path) else []
        require_writable([options.plot], options.force, inputs)


def _recording(path: Path, keys: Mapping[str, Any]) -> Recording:
    given = AnalysisOptions.parse(keys)
    try:
        if _holds_result(path):
            result = load(path)
            recording = store.open_run(path).recording if store.is_run(path) else None
            has_samples = recording and recording.exists() and result.trace
            return _with_samples(result, path) if has_samples else Recording(result)
        result = analyze_recording(path, given)
        return _with_samples(result, path, given) if result.trace else Recording(result)
    except InputError as error:
        taken = [
            "voltage",
            "time",
            "marker",
            *(name for group in READING for name in group.model_fields),
        ]
        raise InputError(advice_for(str(error), taken)) from None


def _with_samples(result: Result, path: Path, given: AnalysisOptions | None = None) -> Recording:
    def read(knots_s: Floats) -> Samples:
        loaded = open_recording(path, given or AnalysisOptions.parse({}))
        channels = choose_load(loaded.trace, loaded.options, loaded.auxiliary.zero)
        found = integrator(channels)(knots_s)
        totals = found.cumulative
        return Samples(totals.times_s, totals.energy_j, found.peaks, channels.signal.unit == "A")

    return Recording(result, read)
