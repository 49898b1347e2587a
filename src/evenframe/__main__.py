"""`python -m evenframe`, the same as the `evenframe` command."""

from evenframe.cli import main

if __name__ == "__main__":
    main()
