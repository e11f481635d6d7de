# Only the webhooks are public. The console, the metrics and the API stay inside the cluster.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: conclave-webhooks
spec:
  tls:
    - hosts: [conclave.example.com]
      secretName: conclave-tls
  rules:
    - host: conclave.example.com
      http:
        paths:
          - path: /webhooks
            pathType: Prefix
            backend:
              service:
                name: conclave
                port:
                  name: http
