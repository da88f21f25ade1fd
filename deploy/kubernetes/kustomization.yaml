# The workers. Name your image and your brokers below, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - deployment.yaml
  - disruption-budget.yaml
  - scaled-object.yaml  # Needs KEDA. Without it, remove this line and set `replicas`.

# Any of: gpu, policy, sasl
components: []

images:
  - name: tactful
    newName: registry.example/tactful

# A change here renames the ConfigMap, and so restarts the workers.
configMapGenerator:
  - name: tactful
    literals:
      # KEDA reads these three from its own namespace, so give the brokers' full names.
      - TACTFUL_BROKERS=kafka.kafka.svc:9092
      - TACTFUL_INPUT_TOPIC=tweets
      - TACTFUL_GROUP=tactful
      - TACTFUL_OUTPUT_TOPIC=tweets.labeled
      - TACTFUL_DEAD_LETTER_TOPIC=tweets.dead
      - TACTFUL_LOG_FORMAT=json
      - TACTFUL_METRICS_HOST=0.0.0.0
