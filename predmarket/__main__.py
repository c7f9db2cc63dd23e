"""Runs the `predmarket` command as `python -m predmarket`."""

from predmarket.cli import main

if __name__ == "__main__":
    main()
