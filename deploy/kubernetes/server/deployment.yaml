apiVersion: apps/v1
kind: Deployment
metadata:
  name: tactful-server
  labels:
    app.kubernetes.io/name: tactful-server
spec:
  # No `replicas`: the autoscaler sets it, and every apply would undo that.
  selector:
    matchLabels:
      app.kubernetes.io/name: tactful-server
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tactful-server
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      automountServiceAccountToken: false
      # A Service named tactful would otherwise set TACTFUL_PORT to a URL.
      enableServiceLinks: false
      # Longer than a stop can take: the pause below, and then --shutdown-timeout.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: tactful-server
      containers:
        - name: server
          image: tactful:cpu
          # These tags move with every build. With a tag for each release, remove this line.
          imagePullPolicy: Always
          args: [serve]
          envFrom:
            - configMapRef: {name: tactful-server}
          env:
            - {name: TACTFUL_API_KEYS_FILE, value: /etc/tactful/keys/keys}
          ports:
            - {name: http, containerPort: 8080}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {cpu: "1", memory: 1Gi}
          # /healthz passes while a model loads, however long that takes.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          # Only a backstop. It is slower than --stall-timeout, which exits with the reason.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # SIGTERM closes the port, and the Service sends connections for a moment longer.
            preStop:
              sleep: {seconds: 5}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: keys, mountPath: /etc/tactful/keys, readOnly: true}
      volumes:
        # For a model that is fetched from a hub.
        - name: tmp
          emptyDir: {sizeLimit: 4Gi}
        # A file and not a variable, so that keys change with no restart.
        - name: keys
          secret: {secretName: tactful-api-keys}
