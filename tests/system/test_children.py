"""The processes that `serve` starts beside itself."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.system.deployment import eventually, has_flag_open

STOPPED_WHILE_IMPORTING = """
import signal, sys
from predmarket.jobs import worker

def stop(event, arguments):
    if event == "import" and arguments[0] == {module!r}:
        signal.raise_signal(signal.SIGTERM)

sys.addaudithook(stop)
worker._run_child(*{job!r})
"""


@pytest.mark.parametrize(
    ("job", "module"), [(("urgent", "--embedded"), "predmarket.jobs.embedded"), (("streams",), "markets.streams.owner")]
)
def test_one_that_is_stopped_as_it_starts_ends_quietly(deployment, job, module):
    command = [sys.executable, "-c", STOPPED_WHILE_IMPORTING.format(job=job, module=module)]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=deployment.env, cwd=deployment.folder, **pipes) as child:
        child.wait(120)
        assert child.stderr.read() == ""


def test_a_halt_can_pause_the_workers(deployment):
    web = deployment.serve().pid

    def taking_part():
        # A thread may end while they are listed.
        with suppress(OSError):
            lists = Path(f"/proc/{web}/task").glob("*/children")
            children = [pid for each in lists for pid in each.read_text().split()]
            return len(children) >= 2 and all(map(has_flag_open, [web, *children]))

    assert eventually(taking_part)
