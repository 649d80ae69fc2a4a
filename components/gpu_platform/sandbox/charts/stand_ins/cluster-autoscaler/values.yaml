cloudProvider: aws
priorityClassName: system-cluster-critical
autoDiscovery: {}
rbac: {serviceAccount: {name: ""}}
