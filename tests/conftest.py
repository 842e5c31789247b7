from hypothesis import settings

from tests.servers import cluster, postgres_server, redis_server, service, start  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
