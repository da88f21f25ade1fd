apiVersion: apps/v1
kind: Deployment
metadata:
  name: tactful
  labels:
    app.kubernetes.io/name: tactful
spec:
  # No `replicas`: KEDA sets it, and every apply would undo that.
  selector:
    matchLabels:
      app.kubernetes.io/name: tactful
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tactful
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      # A Service named tactful-metrics would otherwise set TACTFUL_METRICS_PORT to a URL.
      enableServiceLinks: false
      # Longer than a stop can take: --shutdown-timeout, and then leaving the group.
      terminationGracePeriodSeconds: 35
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
              app.kubernetes.io/name: tactful
      containers:
        - name: worker
          image: tactful:cpu
          # These tags move with every build. With a tag for each release, remove this line.
          imagePullPolicy: Always
          envFrom:
            - configMapRef: {name: tactful}
          env: []  # Components add to it.
          ports:
            - {name: metrics, containerPort: 9464}
          # The worker takes its number of threads from the CPU limit.
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {cpu: "1", memory: 1Gi}
          # /healthz passes while a model loads or a group rebalances, however long that takes.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          # Only a backstop. It is slower than --stall-timeout, which exits with the reason.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # Holds a roll-out until the new worker has joined the group.
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        # For a model that is fetched from a hub, and for torch's caches.
        - name: tmp
          emptyDir: {sizeLimit: 4Gi}
