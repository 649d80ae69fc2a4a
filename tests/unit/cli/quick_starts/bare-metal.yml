name: rack
spec:
  cns: {install_driver: false, enable_mig: yes}
  tao: {ngc_api_key: SECRET-ngc}
