#!/bin/sh
# Makes what compose.yaml needs and lacks: passwords in .env, and a self-signed certificate in deploy/secrets.
# It replaces nothing. Usage: deploy/make-secrets.sh [NAME], where NAME is the host's name or IPv4 address.
set -eu
cd "$(dirname "$0")/.."
name=${1:-localhost}
case $name in
*[!A-Za-z0-9.-]*) echo "Not a host's name or IPv4 address: $name" >&2 && exit 2 ;;
*[!0-9.]*) subject=DNS:$name ;;
*) subject=IP:$name ;;
esac

umask 077
touch .env
chmod 600 .env
[ -z "$(tail -c 1 .env)" ] || echo >>.env
for secret in SECRET_KEY METRICS_TOKEN OPA_TOKEN REDIS_PASSWORD GRAFANA_PASSWORD \
    POSTGRES_ADMIN_PASSWORD POSTGRES_OWNER_PASSWORD POSTGRES_GATEWAY_PASSWORD \
    CLICKHOUSE_OWNER_PASSWORD CLICKHOUSE_GATEWAY_PASSWORD; do
    if ! grep -q "^$secret=" .env; then
        value=$(openssl rand -hex 32)
        echo "$secret=$value" >>.env
    fi
done

mkdir -p deploy/secrets
chmod 700 deploy/secrets
sed -n 's/^METRICS_TOKEN=//p' .env >deploy/secrets/metrics_token
if [ ! -e deploy/secrets/tls.key ] && [ ! -e deploy/secrets/tls.crt ]; then
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 825 -subj /CN=Pehra \
        -addext "subjectAltName=$subject,IP:127.0.0.1" -keyout deploy/secrets/tls.key -out deploy/secrets/tls.crt
fi
# The containers read these as users of their own. The folder's mode keeps the host's users out.
chmod 644 deploy/secrets/*
