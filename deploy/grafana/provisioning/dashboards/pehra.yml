apiVersion: 1

providers:
  - name: Pehra
    type: file
    options:
      path: /var/lib/grafana/dashboards
