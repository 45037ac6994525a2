"""Finds bursts of work in the power itself, where no marker shows them."""
