"""Remakes the upgrade test's fixtures with the release's own code. It needs the release's commit in this clone.

.ci/with-services .venv/bin/python -m tests.upgrade.remake
"""

import argparse
import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.upgrade.installation import HERE, ROOT

RELEASE = "eea0321"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--python", type=Path, help="one that has the release's dependencies; default: install them")
    options = parser.parse_args()
    if not (postgres := os.environ.get("TEST_DATABASE_URL")):
        parser.error("TEST_DATABASE_URL is not set; run this through .ci/with-services")
    with TemporaryDirectory() as scratch:
        release, made = Path(scratch) / "release", Path(scratch) / "made"
        subprocess.run(["git", "archive", "--output", f"{release}.tar", RELEASE], cwd=ROOT, check=True)
        shutil.unpack_archive(f"{release}.tar", release, filter="data")
        shutil.copytree(HERE, release / "tests" / "upgrade")
        if not options.python:
            subprocess.run(["make", "install"], cwd=release, check=True)
        python = options.python.absolute() if options.python else release / ".venv" / "bin" / "python"
        # Nothing else is inherited, so that no setting of the developer's gets into the fixtures.
        env = {"PATH": os.environ["PATH"], "PYTHONPATH": f"{release}{os.pathsep}{release / 'tests' / 'loopback'}"}
        for database, server in (("sqlite", ""), ("postgresql", postgres)):
            (made / database).mkdir(parents=True)
            subprocess.run(
                [python, "-m", "tests.upgrade.record", made / database, server], cwd=release, env=env, check=True
            )
        shutil.copytree(made, HERE / RELEASE, dirs_exist_ok=True)


if __name__ == "__main__":
    main()
