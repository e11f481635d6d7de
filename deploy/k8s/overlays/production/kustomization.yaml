# For your own NATS and PostgreSQL. It holds no Secret, so no pod starts until you have made them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: conclave
resources:
  - ../../base
  - ingress.yaml
  - scaling.yaml
images:
  - name: conclave
    newName: registry.example.com/conclave
    newTag: 0.1.0
# KEDA owns the number of workers, which an apply must not reset.
replicas:
  - {name: conclave-gateway, count: 2}
  - {name: conclave-aggregator, count: 2}
configMapGenerator:
  - name: conclave-settings
    behavior: replace
    files:
      - conclave.toml
