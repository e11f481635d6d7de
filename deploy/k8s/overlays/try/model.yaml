# Without the Secret conclave-model, only the deterministic checks run.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: conclave-worker
spec:
  template:
    spec:
      containers:
        - name: conclave
          envFrom:
            - secretRef:
                name: conclave-worker
            - secretRef:
                name: conclave-model
                optional: true
