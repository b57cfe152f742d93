apiVersion: v1
kind: Service
metadata:
  name: seedpod-operator-metrics
  labels:
    app.kubernetes.io/name: seedpod-operator
spec:
  clusterIP: None # each replica is scraped at its own address
  selector:
    app.kubernetes.io/name: seedpod-operator
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
