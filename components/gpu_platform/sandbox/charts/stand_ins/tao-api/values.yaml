image: {repository: sandbox.invalid/tao-api, tag: stand-in}
imagePullSecret: imagepullsecret
hostBaseUrl: ""
storageClassName: nfs-client
storageAccessMode: ReadWriteMany
storageSize: 900Gi
ngcCollaterals: notebooks
maxNumGpuPerNode: 1
