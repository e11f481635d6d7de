# The three roles. An overlay adds the image, the settings, and a Secret named after each role.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: conclave
resources:
  - namespace.yaml
  - gateway.yaml
  - worker.yaml
  - aggregator.yaml
  - network.yaml
patches:
  - path: every-role.yaml
    target:
      kind: Deployment
configMapGenerator:
  - name: conclave-settings
    literals:
      - conclave.toml=
