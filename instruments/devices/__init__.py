"""Keeps apart the devices that one log holds."""
