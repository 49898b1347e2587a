"""The types of other libraries, a file for each."""
