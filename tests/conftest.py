import os

# No test may reach a developer's cluster, a chart repository or the plugin download site.
os.environ["KUBECONFIG"] = os.devnull
os.environ["GPU_PLATFORM_OFFLINE"] = "1"
