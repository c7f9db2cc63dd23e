"""`predmarket serve`: migrate, then serve."""

from argparse import ArgumentParser, Namespace
from importlib import import_module

from django.conf import settings

from predmarket.cli import flags
from predmarket.cli.startup import load_django


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--no-worker", action="store_true", help="leave polling to Celery workers run elsewhere")
    flags.add_address(parser)


def run(options: Namespace) -> None:
    flags.apply_address(options)
    load_django()
    from dashboard.auth.links import first_owner_link
    from predmarket.ops.database import migrate
    from predmarket.server import listen, serve

    with listen() as listener:
        migrate(upgrade_shared=True)
        # Django loads every view at its first request, which may be a halt.
        import_module(settings.ROOT_URLCONF)
        print(f"Predmarket is serving at {settings.CONFIG.base_url}", flush=True)
        if link := first_owner_link():
            print(f"Nobody can sign in yet. Create the first owner at this one-time link:\n\n  {link}\n", flush=True)
        serve(listener, worker=not options.no_worker)
