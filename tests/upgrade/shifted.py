"""The `predmarket` command, with its clock CLOCK_SHIFT_SECONDS from the machine's."""

import os
import time

import time_machine

from predmarket.cli import main

if __name__ == "__main__":
    with time_machine.travel(time.time() + float(os.environ["CLOCK_SHIFT_SECONDS"])):
        main()
