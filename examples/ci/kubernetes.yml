# One audit in four pods. When the Job has ended, run `retrial report /evidence/*` in any pod that
# mounts the same claim. AGENT_IMAGE contains the agent and `retrial`: build packaging/Dockerfile,
# and copy /usr/local/bin/retrial from it (see docs/install.md).
apiVersion: batch/v1
kind: Job
metadata:
  name: retrial
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimit: 4
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: audit
          image: AGENT_IMAGE
          command:
            - sh
            - -c
            # Job indexes start at 0 and shards at 1. The pod succeeds for every verdict.
            - |
              shard=`expr "$JOB_COMPLETION_INDEX" + 1`
              retrial audit --shard "$shard/4" --out "/evidence/$shard" -- python3 agent.py
              case $? in 0 | 1 | 3) exit 0 ;; *) exit 1 ;; esac
          volumeMounts:
            - {name: evidence, mountPath: /evidence}
      volumes:
        - name: evidence
          persistentVolumeClaim: {claimName: retrial-evidence} # ReadWriteMany
