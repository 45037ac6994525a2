"""Any board that prints readings on a serial port, labelled or in columns."""

METER_NAME = "serial"
