ngc_api_key: ""
ptmApiKey: ""
ptmPull: true
backend: local-k8s
