FROM python:3.11-slim-bookworm AS build
WORKDIR /src
RUN python -m venv /opt/pehra
COPY requirements.txt ./
RUN /opt/pehra/bin/pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN /opt/pehra/bin/pip install --no-cache-dir --no-deps .
# The services are installed where they will run, because installing writes the path into them.
RUN PEHRA_CACHE_DIR=/opt/pehra/cache /opt/pehra/bin/python -P -m gateway.services.programs \
    && chmod -R a+rX /opt/pehra/cache

FROM python:3.11-slim-bookworm
# tini reaps the services' own children, and PostgreSQL needs its user to have a name.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home pehra \
    && install --directory --owner pehra --mode 700 /data
COPY --from=build /opt/pehra /opt/pehra
RUN install --directory --owner pehra /opt/pehra/cache/policy
ENV PATH=/opt/pehra/bin:$PATH PEHRA_CACHE_DIR=/opt/pehra/cache PEHRA_DATA_DIR=/data PEHRA_HOST=0.0.0.0 \
    PEHRA_TLS_SELF_SIGNED=true
USER 10001
VOLUME /data
EXPOSE 8400
HEALTHCHECK --interval=15s --timeout=10s --start-period=120s \
    CMD ["python", "-P", "-c", "from gateway.cli.remote import Remote; Remote(None).call('GET', '/healthz', timeout=2)"]
ENTRYPOINT ["tini", "--", "pehra"]
CMD ["up"]
