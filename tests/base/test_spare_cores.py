import os
import signal
import subprocess
import sys

from predmarket.base.spare_cores import NICENESS, SpareCores

LOWEST_PRIORITY = 19
KILLED_PARENT = """
import os, signal
from predmarket.base.spare_cores import SpareCores
cores = SpareCores()
print(*cores.map(abs, [-1]), flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""


def doubled_only_by(task):
    pid, number = task
    if os.getpid() != pid:
        os._exit(1)
    return 2 * number


def test_a_helper_gives_way_to_its_parent_and_leaves_ctrl_c_to_it():
    with SpareCores() as cores:
        assert list(cores.map(os.nice, [0])) == [min(os.nice(0) + NICENESS, LOWEST_PRIORITY)]
        assert list(cores.map(signal.getsignal, [signal.SIGINT])) == [signal.SIG_IGN]


def test_the_parent_does_the_work_of_a_dead_helper(caplog):
    with SpareCores() as cores:
        for _ in range(2):
            assert list(cores.map(doubled_only_by, ((os.getpid(), number) for number in (1, 2)))) == [2, 4]
    assert caplog.text.count("A helper process died") == 1


def test_helpers_end_with_a_killed_parent():
    # They share its output, which stays open for as long as any of them lives.
    done = subprocess.run([sys.executable, "-c", KILLED_PARENT], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (-signal.SIGKILL, "1\n")
