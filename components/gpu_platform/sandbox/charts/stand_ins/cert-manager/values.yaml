crds: {enabled: false, keep: true}
enableCertificateOwnerRef: false
clusterResourceNamespace: ""
serviceAccount: {}
webhook: {}
cainjector: {}
startupapicheck: {enabled: true}
