# policy.json, mounted so that running pods follow a change to it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: tactful-policy
    files: [policy.json]
    options: {disableNameSuffixHash: true}  # A new name would restart the pods.
patches:
  # The whole folder is mounted: Kubernetes never updates a file that is mounted with subPath.
  - target: {kind: Deployment}
    patch: |
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: policy, configMap: {name: tactful-policy}}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: policy, mountPath: /etc/tactful/policy, readOnly: true}
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: TACTFUL_POLICY, value: /etc/tactful/policy/policy.json}
