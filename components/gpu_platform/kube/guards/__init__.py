"""What the dynamic resources of `kube.lifecycle` do in a cluster.

A guard cannot tell whether its subject is being deleted or only the guard itself, so it reads, waits and
explains. The one module that writes is `sweep`, which runs only when the user asks for it.
"""
