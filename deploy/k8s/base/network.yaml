# Policies only add to each other: the first closes everything, and the others open what is needed.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: closed
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: every-role
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: conclave
  policyTypes: [Ingress, Egress]
  ingress:
    # Prometheus.
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: 8080
  egress:
    # DNS, NATS, and HTTPS for the model and the forge. Ports name them, since they may be outside the cluster.
    - ports:
        - {port: 53, protocol: UDP}
        - port: 53
        - port: 4222
        - port: 443
    # An OpenTelemetry collector.
    - to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: 4317
        - port: 4318
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-database
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [gateway, aggregator]}
  policyTypes: [Egress]
  egress:
    - ports:
        - port: 5432
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gateway-callers
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/component: gateway
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              conclave-caller: "true"
      ports:
        - port: 8080
        - port: 50051
