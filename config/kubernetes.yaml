# The gateway as a native sidecar (Kubernetes 1.29 or newer): it starts before the app and stops after it.
# It holds the provider's key, and the app has only a token for the gateway. Set both images, then:
#
#     kubectl create secret generic callgate \
#       --from-literal=provider-key="$OPENAI_API_KEY" --from-literal=token="$(openssl rand -hex 32)"
#     kubectl apply -f config/kubernetes.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent
spec:
  replicas: 2
  selector:
    matchLabels: { app: agent }
  template:
    metadata:
      labels: { app: agent }
    spec:
      # Otherwise a Service named callgate sets CALLGATE_PORT=tcp://... and more, and the gateway will not start.
      enableServiceLinks: false
      # Shared by both: the app's own shutdown, and then limits.shutdown_grace_seconds.
      terminationGracePeriodSeconds: 60
      initContainers:
        - name: callgate
          image: callgate:0.1.0
          restartPolicy: Always  # this makes it a sidecar
          env:
            - { name: CALLGATE_UPSTREAM, value: "https://api.openai.com/v1" }
            - { name: CALLGATE_API_KEY_ENV, value: PROVIDER_KEY }
            - name: PROVIDER_KEY
              valueFrom: { secretKeyRef: { name: callgate, key: provider-key } }
            - name: CALLGATE_TOKEN
              valueFrom: { secretKeyRef: { name: callgate, key: token } }
            # 128 MiB, to stay within the memory limit below.
            - { name: CALLGATE_LIMITS__MAX_TOTAL_HELD_BYTES, value: "134217728" }
          ports:
            - { name: callgate, containerPort: 8642 }
          startupProbe:
            httpGet: { path: /_callgate/ready, port: 8642 }
            periodSeconds: 1
            failureThreshold: 30
          readinessProbe:
            httpGet: { path: /_callgate/ready, port: 8642 }
            periodSeconds: 5
          livenessProbe:
            httpGet: { path: /_callgate/health, port: 8642 }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 1Gi }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
      containers:
        - name: app
          image: your-app:1.0
          env:
            - { name: OPENAI_BASE_URL, value: "http://127.0.0.1:8642/v1" }
            - name: OPENAI_API_KEY
              valueFrom: { secretKeyRef: { name: callgate, key: token } }
