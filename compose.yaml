# Two gateways behind a load balancer, on shared stores. docs/deployment.md explains it.
# Run deploy/make-secrets.sh first.
name: pehra

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local

x-often: &often
  interval: 5s
  timeout: 3s
  retries: 5
  start_period: 60s

x-gateway: &gateway
  <<: *confined
  build: .
  environment:
    PEHRA_POSTGRES_URL: postgresql://pehra_gateway:${POSTGRES_GATEWAY_PASSWORD:?run deploy/make-secrets.sh}@postgres:5432/pehra
    PEHRA_CLICKHOUSE_URL: http://pehra_gateway:${CLICKHOUSE_GATEWAY_PASSWORD:?run deploy/make-secrets.sh}@clickhouse:8123/pehra
    PEHRA_REDIS_URL: redis://:${REDIS_PASSWORD:?run deploy/make-secrets.sh}@redis:6379/0
    # The policy runs in each gateway. With ASK_OPA=yes in .env, every order also waits for the server to agree.
    PEHRA_OPA_URL: ${ASK_OPA:+http://:${OPA_TOKEN:?run deploy/make-secrets.sh}@opa:8181}
    PEHRA_SECRET_KEY: ${SECRET_KEY:?run deploy/make-secrets.sh}
    PEHRA_METRICS_TOKEN: ${METRICS_TOKEN:?run deploy/make-secrets.sh}
    # The balancer ends TLS. Only its address is believed about who sent a request.
    PEHRA_TLS_SELF_SIGNED: "false"
    PEHRA_TRUSTED_PROXIES: &balancer-address 172.30.84.2
    PEHRA_DRAIN_SECONDS: "5"
  # The firm's other settings.
  env_file:
    - path: deploy/gateway.env
      required: false
  networks: [front, stores, outbound]
  stop_grace_period: 90s
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

services:
  balancer:
    <<: *confined
    image: traefik:v3.7.1
    user: "65534:65534"
    read_only: true
    command:
      - --entrypoints.https.address=:8443
      # Time for the whole of a large upload.
      - --entrypoints.https.transport.respondingtimeouts.readtimeout=300s
      - --entrypoints.https.transport.lifecycle.gracetimeout=20s
      - --entrypoints.ping.address=127.0.0.1:8082
      - --ping.entrypoint=ping
      - --providers.file.filename=/etc/traefik/routes.yaml
      - --global.checknewversion=false
      - --global.sendanonymoususage=false
      - --log.level=WARN
    environment:
      GATEWAYS: gateway1:8400 gateway2:8400
      TLS_FOLDER: /run/secrets
    volumes:
      - ./deploy/traefik/routes.yaml:/etc/traefik/routes.yaml:ro
    secrets: [tls.crt, tls.key]
    # IPv4 alone: Docker would relay IPv6 through a proxy of its own, which hides the sender's address.
    ports: ["${PUBLISH_AT:-0.0.0.0:8443}:8443"]
    networks:
      edge:
      front: {ipv4_address: *balancer-address}
    stop_grace_period: 30s
    healthcheck:
      <<: *often
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:8082/ping"]

  gateway1:
    <<: *gateway
    volumes: ["gateway1:/data"]

  gateway2:
    <<: *gateway
    volumes: ["gateway2:/data"]

  # The only one of Pehra's processes that has the owners' passwords.
  migrate:
    <<: *confined
    build: .
    restart: "no"
    command: [migrate, --grant-to, pehra_gateway]
    environment:
      PEHRA_POSTGRES_URL: postgresql://pehra_owner:${POSTGRES_OWNER_PASSWORD:?run deploy/make-secrets.sh}@postgres:5432/pehra
      PEHRA_CLICKHOUSE_URL: http://pehra_owner:${CLICKHOUSE_OWNER_PASSWORD:?run deploy/make-secrets.sh}@clickhouse:8123/pehra
      # For a restore, which would otherwise leave the backup's key in a container that is then removed.
      PEHRA_SECRET_KEY: ${SECRET_KEY:?run deploy/make-secrets.sh}
    networks: [stores]
    healthcheck: {disable: true}
    depends_on:
      postgres: {condition: service_healthy}
      clickhouse: {condition: service_healthy}

  opa:
    <<: *confined
    image: openpolicyagent/opa:1.17.0-static
    read_only: true
    command:
      - run
      - --server
      - --addr=0.0.0.0:8181
      - --authentication=token
      - --authorization=basic
      - --skip-version-check
      - --log-level=error
      - /etc/opa/authz.rego
    environment:
      GATEWAY_TOKEN: ${OPA_TOKEN:?run deploy/make-secrets.sh}
    volumes:
      - ./deploy/opa/authz.rego:/etc/opa/authz.rego:ro
    networks: [stores]
    healthcheck:
      <<: *often
      # The image has no shell.
      test: [CMD, /opa, eval, --fail, 'http.send({"method": "GET", "url": "http://127.0.0.1:8181/health"}).status_code = 200']

  redis:
    <<: *confined
    image: redis:8.8.0
    user: redis
    # Pehra rebuilds all of it after a restart, and an old snapshot would pass for the present.
    # The settings go through standard input, which keeps the password out of the list of processes.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        port 6379
        requirepass $$REDISCLI_AUTH
        save ""
        appendonly no
        maxmemory-policy noeviction
        END
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run deploy/make-secrets.sh}
    tmpfs: ["/data:mode=1777"]
    networks: [stores]
    healthcheck:
      <<: *often
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -qx PONG"]

  postgres:
    image: postgres:18.6
    restart: unless-stopped
    logging: *logging
    # A failed statement, and the detail of its error, can hold client data.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_ADMIN_PASSWORD:?run deploy/make-secrets.sh}
      OWNER_PASSWORD: ${POSTGRES_OWNER_PASSWORD:?run deploy/make-secrets.sh}
      GATEWAY_PASSWORD: ${POSTGRES_GATEWAY_PASSWORD:?run deploy/make-secrets.sh}
    volumes:
      - postgres:/var/lib/postgresql
      - ./deploy/postgres/roles.sql:/docker-entrypoint-initdb.d/roles.sql:ro
    networks: [stores]
    stop_grace_period: 60s
    healthcheck:
      <<: *often
      # Over TCP, which stays closed until the roles are made.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, postgres]

  clickhouse:
    image: clickhouse/clickhouse-server:26.8.34.13
    restart: unless-stopped
    logging: *logging
    environment:
      # The image makes this user in place of `default`.
      CLICKHOUSE_USER: pehra_owner
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_OWNER_PASSWORD:?run deploy/make-secrets.sh}
      CLICKHOUSE_DB: pehra
      GATEWAY_PASSWORD: ${CLICKHOUSE_GATEWAY_PASSWORD:?run deploy/make-secrets.sh}
    volumes:
      - clickhouse:/var/lib/clickhouse
      - ./deploy/clickhouse/gateway.xml:/etc/clickhouse-server/users.d/gateway.xml:ro
      - ./deploy/clickhouse/logs.xml:/etc/clickhouse-server/config.d/logs.xml:ro
    ulimits:
      nofile: 262144
    networks: [stores]
    stop_grace_period: 60s
    healthcheck:
      <<: *often
      # By its name, since the server that makes the database listens on loopback alone.
      test: [CMD, wget, -q, --spider, "http://clickhouse:8123/ping"]

  prometheus:
    <<: *confined
    profiles: [monitoring]
    image: prom/prometheus:v3.13.1
    volumes:
      - prometheus:/prometheus
      - ./deploy/prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
    secrets: [metrics_token]
    networks: [front, monitoring]
    healthcheck:
      <<: *often
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *confined
    profiles: [monitoring]
    image: grafana/grafana:13.2.3
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run deploy/make-secrets.sh}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    volumes:
      - grafana:/var/lib/grafana
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/var/lib/grafana/dashboards:ro
    # Not published. The host reaches it at this address.
    networks:
      monitoring: {ipv4_address: 172.30.85.2}
    healthcheck:
      <<: *often
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:3000/api/health"]

networks:
  edge:
  # The gateways' way to the brokers.
  outbound:
  stores:
    internal: true
  # Other containers get addresses from the upper half, so none can take a fixed one.
  front:
    internal: true
    ipam:
      config: [{subnet: 172.30.84.0/24, ip_range: 172.30.84.128/25}]
  monitoring:
    ipam:
      config: [{subnet: 172.30.85.0/24, ip_range: 172.30.85.128/25}]

volumes:
  gateway1:
  gateway2:
  postgres:
  clickhouse:
  prometheus:
  grafana:

secrets:
  tls.crt: {file: deploy/secrets/tls.crt}
  tls.key: {file: deploy/secrets/tls.key}
  metrics_token: {file: deploy/secrets/metrics_token}
