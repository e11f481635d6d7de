apiVersion: apps/v1
kind: Deployment
metadata:
  name: conclave-aggregator
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: conclave
      app.kubernetes.io/component: aggregator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: conclave
        app.kubernetes.io/component: aggregator
    spec:
      serviceAccountName: conclave-aggregator
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: aggregator
      containers:
        - name: conclave
          args: [aggregator]
          envFrom:
            - secretRef:
                name: conclave-aggregator
          env:
            - name: CONCLAVE_DRAIN_TIMEOUT
              value: 10s
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: conclave-aggregator
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: conclave-aggregator
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: conclave
      app.kubernetes.io/component: aggregator
