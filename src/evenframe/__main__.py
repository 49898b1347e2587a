"""`python -m evenframe`, the same as the `evenframe` command."""

from evenframe._tools.cli import main

if __name__ == "__main__":
    main()
