# For docker-compose.yml. With a Prometheus of your own, take only alerts.yml.
global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: tactful
    # Docker's DNS names every replica, so `--scale worker=3` needs no change here.
    dns_sd_configs:
      - names: [worker]
        type: A
        port: 9464
        refresh_interval: 5s
  - job_name: tactful-server
    dns_sd_configs:
      - names: [server]
        type: A
        port: 8080
        refresh_interval: 5s
