global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # Each process has its own figures, so name every one, and never the load balancer.
  - job_name: pehra
    authorization:
      credentials_file: /run/secrets/metrics_token
    static_configs:
      - targets: ["gateway1:8400", "gateway2:8400"]
