# Stands in for KEDA's definition, with only the fields that the manifests use.
# Unlike KEDA's, it also knows the keys of the Prometheus trigger.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: scaledobjects.keda.sh
spec:
  group: keda.sh
  scope: Namespaced
  names: {kind: ScaledObject, plural: scaledobjects}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [scaleTargetRef, triggers]
              properties:
                scaleTargetRef:
                  type: object
                  properties:
                    name: {type: string}
                minReplicaCount: {type: integer}
                maxReplicaCount: {type: integer}
                advanced:
                  type: object
                  properties:
                    horizontalPodAutoscalerConfig:
                      type: object
                      properties:
                        behavior:
                          type: object
                          properties:
                            scaleDown:
                              type: object
                              properties:
                                stabilizationWindowSeconds: {type: integer}
                triggers:
                  type: array
                  items:
                    type: object
                    properties:
                      type: {type: string, enum: [prometheus]}
                      metadata:
                        type: object
                        required: [serverAddress, query, threshold]
                        properties:
                          serverAddress: {type: string}
                          query: {type: string}
                          threshold: {type: string}
                          ignoreNullValues: {type: string}
