maxNumGpuPerNode: 4
storageClassName: nfs-client
