# The shape of the Secret that the other manifests read. Make the real one as docs/deploying.md
# shows, so that no password is written here.
apiVersion: v1
kind: Secret
metadata:
  name: kernscope-store
type: Opaque
stringData:
  store: postgresql://kernscope@db.example.com/kernscope?sslmode=require
  password: replace-me
