apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tactful-server
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: tactful-server
