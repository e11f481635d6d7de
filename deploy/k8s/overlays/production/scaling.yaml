# NATS holds only a window of the backlog, so the jobs are counted in the store.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: conclave-worker
spec:
  scaleTargetRef:
    name: conclave-worker
  minReplicaCount: 2
  maxReplicaCount: 50
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          stabilizationWindowSeconds: 600
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        # Every aggregator reports the same numbers. Running jobs count too, so that busy workers stay.
        query: sum(max by (state, lane) (conclave_jobs{namespace="conclave"}))
        # A worker's CONCLAVE_CONCURRENCY.
        threshold: "8"
        # With no data the workers stay as they are, rather than shrink as for an empty backlog.
        ignoreNullValues: "false"
