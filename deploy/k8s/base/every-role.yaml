# What the three Deployments have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-role
spec:
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      automountServiceAccountToken: false
      # A Service's variables would begin with CONCLAVE_, like settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: conclave
          image: conclave
          env:
            - name: CONCLAVE_SETTINGS
              value: /etc/conclave/conclave.toml
            - name: CONCLAVE_HTTP
              value: 0.0.0.0:8080
            - name: CONCLAVE_LOG_FORMAT
              value: json
            - name: TMPDIR
              value: /tmp
          ports:
            - name: http
              containerPort: 8080
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 30
          # A restart would not bring NATS or the database back, so only readiness looks at them.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          # A role starts a thread for each core that it may use, and its memory was measured with two.
          resources:
            limits:
              cpu: "2"
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: settings, mountPath: /etc/conclave, readOnly: true}
            - {name: authorities, mountPath: /etc/conclave-authorities, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: settings
          configMap:
            name: conclave-settings
        - name: authorities
          configMap:
            name: conclave-authorities
            optional: true
        - name: tmp
          emptyDir:
            sizeLimit: 1Gi
