deployment: {replicas: 1}
ingressClass: {enabled: true, isDefaultClass: true, name: ""}
providers:
  kubernetesIngress: {enabled: true, publishedService: {enabled: true}}
  kubernetesIngressNGINX: {enabled: false, publishService: {enabled: false}}
ports:
  web: {port: 8000, exposedPort: 80, expose: {default: true}}
  websecure: {port: 8443, exposedPort: 443, expose: {default: true}}
service: {enabled: true, annotations: {}, spec: {type: LoadBalancer}}
tlsStore: {}
