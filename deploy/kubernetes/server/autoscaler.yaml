apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: tactful-server
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: tactful-server}
  minReplicas: 2  # A comment box waits for the answer, so one pod must never be the only one.
  maxReplicas: 12
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
