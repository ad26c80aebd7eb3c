# A Job that can reach one service, and fails if it tries another. Its image is built from the Containerfile.
# Each node needs the profile, made from a container that runs there with RuntimeDefault and no capabilities:
#   crictl inspect CONTAINER | jaild-seccomp-profile - >/var/lib/kubelet/seccomp/jaild.json
apiVersion: batch/v1
kind: Job
metadata:
  name: jailed-tests
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: tests
          image: app-jailed:1
          command: [/usr/local/bin/jaild, run, --on-deny, fail, --]
          args: [./run-tests]
          env:
            - name: JAILD_ALLOW
              value: db.default.svc.cluster.local:5432
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            runAsGroup: 1000
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: Localhost
              localhostProfile: jaild.json
