# A whole fleet for a cluster on your own machine. Its password is public, and NATS has none.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: conclave-try
resources:
  - ../../base
  - nats.yaml
  - postgres.yaml
images:
  - name: conclave
    newTag: try
patches:
  - path: model.yaml
secretGenerator:
  - name: conclave-gateway
    literals:
      - CONCLAVE_NATS_URL=nats://nats:4222
      - CONCLAVE_DATABASE_URL=postgres://conclave:only-to-try@postgres:5432/conclave
  - name: conclave-aggregator
    literals:
      - CONCLAVE_NATS_URL=nats://nats:4222
      - CONCLAVE_DATABASE_URL=postgres://conclave:only-to-try@postgres:5432/conclave
  - name: conclave-worker
    literals:
      - CONCLAVE_NATS_URL=nats://nats:4222
  - name: postgres
    literals:
      - POSTGRES_USER=conclave
      - POSTGRES_PASSWORD=only-to-try
      - POSTGRES_DB=conclave
