"""Public ids."""

import secrets
import string

_ALPHABET = string.ascii_lowercase + string.digits


def new_id(prefix: str) -> str:
    """An id for use outside. Row numbers would tell one tenant how busy the others are."""
    return f"{prefix}_{''.join(secrets.choice(_ALPHABET) for _ in range(16))}"
