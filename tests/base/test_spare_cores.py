import os
import signal

from predmarket.base.spare_cores import spare_cores


def test_a_helper_gives_way_to_its_parent_and_leaves_ctrl_c_to_it():
    with spare_cores() as pool:
        assert pool.submit(os.nice, 0).result() > os.nice(0)
        assert pool.submit(signal.getsignal, signal.SIGINT).result() == signal.SIG_IGN
