# Three replicas of one game day, behind the Service `retrial`. docs/game-days.md has the steps.
# It needs the ConfigMap `retrial-plan` (plan.yaml, start-at) and the Secret `retrial-token` (token).
#
# A Job that never restarts its pods, because a restarted replica would lose its aborted state.
apiVersion: batch/v1
kind: Job
metadata:
  name: retrial
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  # A replica that exits, with any verdict, must not terminate the others (Kubernetes 1.29 or later).
  backoffLimitPerIndex: 0
  template:
    metadata:
      labels:
        app: retrial
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8471"
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: retrial
          image: retrial  # Build it with packaging/Dockerfile, and name your registry here.
          args:
            - gameday
            - /plan/plan.yaml
            - --start-at=$(START_AT)
            - --replica=$(POD)
            - --out=/out/$(POD)
            - --bind=0.0.0.0
            - --port=8470
            - --control-bind=0.0.0.0
            - --control-port=8471
            - --linger=forever
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: START_AT
              valueFrom: {configMapKeyRef: {name: retrial-plan, key: start-at}}
            - name: RETRIAL_TOKEN
              valueFrom: {secretKeyRef: {name: retrial-token, key: token}}
          ports:
            - {name: traffic, containerPort: 8470}
            - {name: control, containerPort: 8471}
          readinessProbe:
            httpGet: {path: /healthz, port: control}
            periodSeconds: 2
          resources:
            requests: {cpu: 250m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: plan, mountPath: /plan, readOnly: true}
            - {name: out, mountPath: /out}
      volumes:
        - name: plan
          configMap: {name: retrial-plan}
        # Copy each replica's output directory before deleting the Job.
        - name: out
          emptyDir: {sizeLimit: 2Gi}
---
# Traffic only. Reach a replica's control port with `kubectl port-forward`.
apiVersion: v1
kind: Service
metadata:
  name: retrial
spec:
  selector:
    app: retrial
  ports:
    - {name: http, port: 80, targetPort: traffic}
