# The three secrets come from a file named .env: see docs/operations.md.
name: lassoband

x-settings: &settings
  LASSOBAND_DATABASE_URL: postgresql://lassoband:${POSTGRES_PASSWORD:?set it in .env}@postgres/lassoband
  LASSOBAND_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis/0
  LASSOBAND_THREADS:
  LASSOBAND_LEASE_SECONDS:
  LASSOBAND_RETENTION_DAYS:
  LASSOBAND_LOG_LEVEL:
  LASSOBAND_MAX_JOB_SECONDS:
  LASSOBAND_MAX_REQUEST_SECONDS:
  LASSOBAND_MAX_UNFINISHED_JOBS:
  LASSOBAND_MAX_OPEN_REQUESTS:
  LASSOBAND_MAX_STORED_BYTES:
  LASSOBAND_MAX_ENTRIES:
  LASSOBAND_MAX_NESTED_ENTRIES:
  LASSOBAND_MAX_UPLOAD_BYTES:
  LASSOBAND_MAX_JSON_BYTES:
  LASSOBAND_MAX_CELLS:
  LASSOBAND_MAX_GENOTYPES:
  LASSOBAND_MAX_GENOTYPED_SAMPLES:
  LASSOBAND_MAX_COMPACT_COLUMNS:
  LASSOBAND_MAX_DENSE_GENOTYPES:
  LASSOBAND_MAX_DRAWS:
  LASSOBAND_MAX_FITS:
  LASSOBAND_MAX_SCAN_PAIRS:

x-node: &node
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

services:
  api:
    <<: *node
    environment:
      <<: *settings
      LASSOBAND_API_KEYS: ${LASSOBAND_API_KEYS:?set it in .env}
    mem_limit: ${API_MEMORY:-6g}
    ports:
      - ${API_ADDRESS:-127.0.0.1:8000}:8000

  worker:
    <<: *node
    command: [worker, --concurrency, "1"]
    environment: *settings
    healthcheck: {disable: true}  # the image's check is for the API; a worker watches its own process
    mem_limit: ${WORKER_MEMORY:-6g}
    deploy: {replicas: 2}

  redis:
    image: redis:7.4.5-bookworm
    # It holds nothing that the database does not, so it needs no volume.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 5s
    mem_limit: 256m
    restart: unless-stopped

  postgres:
    image: postgres:17.6-bookworm
    environment:
      POSTGRES_USER: lassoband
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username lassoband
      interval: 5s
      start_period: 60s
    mem_limit: ${POSTGRES_MEMORY:-2g}
    restart: unless-stopped

volumes:
  database:
