ptmPull: true
