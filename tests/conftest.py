import os

# No test may reach a developer's cluster, a chart repository or the plugin download site.
os.environ["KUBECONFIG"] = os.devnull
os.environ["GPU_PLATFORM_OFFLINE"] = "1"

# The clouds read these as their providers do, so a developer's own would change results.
for variable in [
    name for name in os.environ if name.startswith(("ARM_", "AZURE_", "AWS_", "GOOGLE_", "OCI_"))
]:
    del os.environ[variable]
