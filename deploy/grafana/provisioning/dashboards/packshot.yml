apiVersion: 1
providers:
  - name: packshot
    type: file
    options:
      path: /etc/grafana/dashboards
