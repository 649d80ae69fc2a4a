"""Builds the current Pulumi CLI, which conda-forge lacks, and prints the folder to put first on PATH."""

from gpu_platform.sandbox.cache import cached
from gpu_platform.sandbox.toolchain import build_go_program

VERSION = "3.277.0"
_REPOSITORY = "github.com/pulumi/pulumi"


def _build(folder):
    build_go_program(
        f"Building Pulumi CLI {VERSION} (first time only; about 5 minutes on 2 cores)",
        folder / "pulumi",
        modules={f"{_REPOSITORY}/{part}/v3": f"v{VERSION}" for part in ("pkg", "sdk")},
        stamp=f"{_REPOSITORY}/sdk/v3/go/common/version.Version={VERSION}",
        package=f"{_REPOSITORY}/pkg/v3/cmd/pulumi",
    )


if __name__ == "__main__":
    print(cached(f"programs/pulumi-cli-{VERSION}", _build))
