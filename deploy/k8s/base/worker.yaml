apiVersion: apps/v1
kind: Deployment
metadata:
  name: conclave-worker
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: conclave
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: conclave
        app.kubernetes.io/component: worker
    spec:
      serviceAccountName: conclave-worker
      # The drain, and the 12 seconds that a stop may take beyond it. The cluster autoscaler waits 600.
      terminationGracePeriodSeconds: 570
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: worker
      containers:
        - name: conclave
          args: [worker]
          envFrom:
            - secretRef:
                name: conclave-worker
          env:
            # Three model calls at CONCLAVE_MODEL_TIMEOUT each. A job that is cut short is paid for again.
            - name: CONCLAVE_DRAIN_TIMEOUT
              value: 540s
            - name: CONCLAVE_CONCURRENCY
              value: "8"
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 512Mi}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: conclave-worker
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: conclave-worker
spec:
  maxUnavailable: 25%
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: conclave
      app.kubernetes.io/component: worker
