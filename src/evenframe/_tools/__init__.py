"""The command line, and `evenframe run`. No game imports these."""
