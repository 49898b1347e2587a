"""The colony game that `evenframe demo` runs."""
