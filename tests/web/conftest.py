from tests.unscoped import inside, owner, tenant  # noqa: F401
