import logging
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger(__name__)


@contextmanager
def isolated(what: object) -> Iterator[None]:
    """For one row of a pass over all tenants: its fault is logged, and the rest still get their turn."""
    try:
        yield
    except Exception:
        logger.exception("%s was skipped", what)
