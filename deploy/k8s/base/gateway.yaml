apiVersion: apps/v1
kind: Deployment
metadata:
  name: conclave-gateway
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: conclave
      app.kubernetes.io/component: gateway
  template:
    metadata:
      labels:
        app.kubernetes.io/name: conclave
        app.kubernetes.io/component: gateway
    spec:
      serviceAccountName: conclave-gateway
      # The pause, the drain, and the 12 seconds that a stop may take beyond it.
      terminationGracePeriodSeconds: 90
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: gateway
      containers:
        - name: conclave
          args: [gateway]
          envFrom:
            - secretRef:
                name: conclave-gateway
          env:
            - name: CONCLAVE_GRPC
              value: 0.0.0.0:50051
            - name: CONCLAVE_DRAIN_TIMEOUT
              value: 60s
            - name: CONCLAVE_HOME
              value: /var/lib/conclave
            - name: CONCLAVE_MIRROR_BUDGET
              value: 8GiB
          ports:
            - name: grpc
              containerPort: 50051
          # Requests still come until every proxy has heard that the pod is leaving.
          lifecycle:
            preStop:
              sleep:
                seconds: 5
          resources:
            requests: {cpu: 250m, memory: 512Mi, ephemeral-storage: 10Gi}
            limits: {memory: 2Gi}
          volumeMounts:
            - {name: home, mountPath: /var/lib/conclave}
      volumes:
        # Mirrors and outlines, which a new pod makes again. Mirrors in use may pass their budget.
        - name: home
          emptyDir:
            sizeLimit: 16Gi
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: conclave-gateway
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: conclave-gateway
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: conclave
      app.kubernetes.io/component: gateway
---
apiVersion: v1
kind: Service
metadata:
  name: conclave
spec:
  selector:
    app.kubernetes.io/name: conclave
    app.kubernetes.io/component: gateway
  ports:
    - {name: http, port: 8080, targetPort: http}
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: kubernetes.io/h2c}
