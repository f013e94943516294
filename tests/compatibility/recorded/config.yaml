version: 1
stall_after: 10m
busy-stall-after: 3h
thresholds:
  - {package: hello, step: build, stall_after: 7m}
  - {package: "TensorFlow/2.1*", busy_stall_after: 6h}
kill_stalled_after: 2d
read_memory: no
keep_evidence: false
rules:
  - cause: licence
    contains: FLEXlm
    pattern: 'error -(4|15)\b'
    applies_to: commands
    fatal: true
    advice: Ask the service desk for a seat.
    example: "FLEXlm error -4: all seats are in use"
webhooks:
  - http://127.0.0.1:PORT/plain
  - url_env: OPS_HOOK
    kind: slack
    events: [stalled, died]
    name: phone
on_event: cat >>events.jsonl
heartbeat: http://127.0.0.1:PORT/ping
heartbeat_every: 1m
ca_file: site-ca.pem
metrics_file: ebwatch.prom
theme: theme.yaml
remote_command: /opt/ebwatch/bin/ebwatch
squeue_every: 2m
