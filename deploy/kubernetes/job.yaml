# Works off the queue on a GPU of its own, and gives that back. Delete it to start it again.
apiVersion: batch/v1
kind: Job
metadata:
  name: kernscope-until-idle
spec:
  backoffLimit: 3
  activeDeadlineSeconds: 14400
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kernscope
        app.kubernetes.io/component: job
        kernscope/pool: exclusive
    spec:
      restartPolicy: OnFailure # the same pod starts again, with its spool
      affinity: # away from the DaemonSet, which would use the same GPU
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: kernscope/node, operator: NotIn, values: ["true"]}
      runtimeClassName: nvidia
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      automountServiceAccountToken: false
      enableServiceLinks: false # their variables would begin with KERNSCOPE_ too
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 8640
        runAsGroup: 8640
        fsGroup: 8640
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: kernscope
          image: kernscope
          command: [kernscope, serve]
          args: [--until-idle, --require-tokens]
          env:
            - name: KERNSCOPE_STORE
              valueFrom: {secretKeyRef: {name: kernscope-store, key: store}}
            - name: PGPASSWORD
              valueFrom: {secretKeyRef: {name: kernscope-store, key: password}}
            - name: KERNSCOPE_NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: POOL
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['kernscope/pool']"}}
            - {name: KERNSCOPE_NODE_LABELS, value: "namespace=$(NAMESPACE),pool=$(POOL)"}
            - {name: KERNSCOPE_DATA, value: /var/lib/kernscope}
            - {name: KERNSCOPE_SCRATCH, value: /tmp}
            - {name: KERNSCOPE_LOCK_DIR, value: /tmp}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: "compute,utility"}
          resources:
            requests: {cpu: "4", memory: 16Gi}
            limits: {nvidia.com/gpu: 1}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/kernscope}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: scratch, emptyDir: {}}
