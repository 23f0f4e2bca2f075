"""What the process that `forked.py` forks does once, so that no gateway of the tests has to."""

import gc

import alembic.command  # noqa: F401
import psycopg  # noqa: F401
import sqlalchemy.dialects.postgresql  # noqa: F401
from argon2 import PasswordHasher

import tests.forked  # noqa: F401
from gateway.staff import factors

# A tenth of the work, for hundreds of sign-ins. The test of getting started checks the real cost.
factors._HASHER = PasswordHasher(time_cost=1, memory_cost=8 * 1024, parallelism=1)

# A collection in a child would write to, and so copy, every page that it shares.
gc.freeze()
