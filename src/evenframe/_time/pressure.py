"""What the governor, which sets the pressure, and those who shed load under it agree on."""

MAX_PRESSURE = 4
"""The highest level. Each doubles periods, and past 16 times there is little left to gain."""

SETTLING_TICKS = 6
"""Ticks within which a new level is acted on. The governor does not judge it sooner."""
