# Runs the agent on every node of a Kubernetes cluster; see docs/reference/agent.md.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: hearth-agent
spec:
  selector:
    matchLabels: { app: hearth-agent }
  template:
    metadata:
      labels: { app: hearth-agent }
    spec:
      hostPID: true
      automountServiceAccountToken: false
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: registry.example.com/hearth-agent # built from agent.Dockerfile
          args:
            - --dir=/var/lib/hearth-agent
            - --server=https://hearth.example.com
            - --token-file=/etc/hearth/token
            - --label=host=$(NODE)
          env:
            - name: NODE
              valueFrom:
                fieldRef: { fieldPath: spec.nodeName }
          securityContext:
            privileged: true
            readOnlyRootFilesystem: true
          resources:
            requests: { cpu: 20m, memory: 128Mi }
            limits: { memory: 1Gi }
          volumeMounts:
            - { name: spool, mountPath: /var/lib/hearth-agent }
            - { name: token, mountPath: /etc/hearth, readOnly: true }
      volumes:
        - name: spool
          hostPath: { path: /var/lib/hearth-agent, type: DirectoryOrCreate }
        - name: token
          secret: { secretName: hearth-agent }
