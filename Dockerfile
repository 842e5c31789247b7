FROM python:3.11.13-slim-bookworm AS base
ENV PATH=/opt/lassoband/bin:$PATH \
    LASSOBAND_DATA_DIR=/var/lib/lassoband \
    NUMBA_CACHE_DIR=/var/cache/lassoband

FROM base AS build
WORKDIR /source
COPY requirements/cluster.lock requirements/
RUN python -m venv /opt/lassoband \
    && pip install --no-cache-dir --requirement requirements/cluster.lock
COPY . .
RUN pip install --no-cache-dir --no-deps .

FROM base
RUN useradd --uid 10001 --create-home lassoband \
    && install --directory --owner lassoband --mode 700 "$LASSOBAND_DATA_DIR" "$NUMBA_CACHE_DIR"
COPY --from=build /opt/lassoband /opt/lassoband
USER 10001
# The machine code suits the building processor. On another model it is compiled again at start.
RUN python -m lassoband.warm_up
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["lassoband"]
CMD ["serve", "--host", "0.0.0.0"]
