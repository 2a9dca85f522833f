global:
  scrape_interval: 10s
  evaluation_interval: 30s

rule_files: [alerts.yml]

scrape_configs:
  # Any API process reports the whole service, so a second target would count everything twice.
  - job_name: packshot
    static_configs:
      - targets: ["api:8000"]
