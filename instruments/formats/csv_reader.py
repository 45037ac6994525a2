"""Any table whose layout is inferred from its cells."""

from dataclasses import replace

from joulebyte.core.options.analysis import FileOptions
from joulebyte.core.trace import Trace
from joulebyte.instruments.layouts.scopes import accuracy_of, layout_of
from joulebyte.instruments.source import Source
from joulebyte.instruments.table.calls import read_calls
from joulebyte.instruments.table.samples import read_samples, with_given_units
from joulebyte.instruments.table.short_clocks import with_short_clocks
from joulebyte.instruments.table.split_numbers import with_numbers_joined
from joulebyte.instruments.table.unit_columns import with_unit_columns
from joulebyte.instruments.timing.time_base import duration_field


def recognises(source: Source) -> bool:
    return True


def read(source: Source, options: FileOptions) -> Trace:
    source = with_numbers_joined(source) if options.decimal == "," else source
    layout = with_given_units(with_unit_columns(layout_of(source, options.decimal)), options)
    layout = with_short_clocks(layout, options)
    if duration := duration_field(source.path, layout, options):
        return read_calls(source, layout, duration)
    trace = read_samples(source, layout, options, is_known=False)
    return replace(trace, accuracy=accuracy_of(source))
