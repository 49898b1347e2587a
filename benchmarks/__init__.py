"""Measurements of real time, each beside a peer in the same run. Not part of the tests."""
