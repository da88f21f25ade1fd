apiVersion: v1
kind: Service
metadata:
  name: tactful-server
spec:
  selector:
    app.kubernetes.io/name: tactful-server
  ports:
    - {name: http, port: 8080, targetPort: http}
