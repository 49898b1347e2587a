"""Adapters for engines. Only pygame has one, since the others need a few lines of glue at most."""
