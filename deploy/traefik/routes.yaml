# Traefik fills in this template from its environment.
#
# There is no `retry` middleware, and there must be none: only the caller decides to repeat an order.
# Traefik replaces the X-Forwarded-* headers of every caller with what it saw itself.
# Its access log stays off, since a Kite ticker's address holds a token.
http:
  routers:
    pehra:
      entryPoints: [https]
      rule: PathPrefix(`/`)
      service: gateways
      tls: {}
  services:
    gateways:
      loadBalancer:
        serversTransport: gateways
        servers:
          {{- range env "GATEWAYS" | splitList " " }}
          - url: http://{{ . }}
          {{- end }}
        # Not /readyz, which also fails on faults that both gateways share. A kill must pass then.
        # The interval and the time-out together are under the gateways' PEHRA_DRAIN_SECONDS.
        healthCheck:
          path: /healthz
          interval: 1s
          timeout: 3s
  serversTransports:
    gateways:
      maxIdleConnsPerHost: 1000
      forwardingTimeouts:
        dialTimeout: 2s
        # Under the gateway's 75 seconds, so that no order is sent on a connection that it is closing.
        idleConnTimeout: 60s

tls:
  options:
    default:
      minVersion: VersionTLS12
  stores:
    default:
      defaultCertificate:
        certFile: {{ env "TLS_FOLDER" }}/tls.crt
        keyFile: {{ env "TLS_FOLDER" }}/tls.key
