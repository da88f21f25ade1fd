# The HTTP server. It needs neither Kafka nor KEDA. Name your image below, then:
#   kubectl create secret generic tactful-api-keys --from-literal=keys="$(openssl rand -hex 24)"
#   kubectl apply -k deploy/kubernetes/server
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - deployment.yaml
  - service.yaml
  - autoscaler.yaml  # Needs metrics-server. Without it, remove this line and set `replicas`.
  - disruption-budget.yaml

components: [../policy]

images:
  - name: tactful
    newName: registry.example/tactful

# A change here renames the ConfigMap, and so restarts the servers.
configMapGenerator:
  - name: tactful-server
    literals:
      - TACTFUL_HOST=0.0.0.0
      - TACTFUL_LOG_FORMAT=json
