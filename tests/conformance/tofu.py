"""Validates subjects with OpenTofu and the Terraform provider that Pulumi's provider wraps."""

import json
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from gpu_platform.sandbox.conda import install_programs
from gpu_platform.sandbox.processes import refusing_port
from tests.conformance.subjects import Problem
from tests.conformance.terraform_json import Translation, terraform_type

OPENTOFU = "1.11.5"
PROVIDERS = {"aws": "6.46.0", "google": "7.33.0", "oci": "8.3.0"}
_NO_ARGUMENTS = {"aws": "aws_partition", "google": "google_client_config", "oci": "oci_core_services"}
_SECTIONS = {"resource": ("resource", "resource_schemas"), "function": ("data", "data_source_schemas")}


@contextmanager
def terraform_validator(provider):
    # Not under pytest's folder: the provider's Unix socket needs a short path.
    with tempfile.TemporaryDirectory(prefix="tofu-") as folder, refusing_port() as proxy:
        yield TerraformValidator(provider, Path(folder), proxy.getsockname()[1])


class TerraformValidator:
    """`validate` never configures a provider, so nothing signs in or calls a cloud."""

    def __init__(self, provider, folder, proxy_port):
        self._provider, self._folder = provider, folder
        self._program = install_programs(f"opentofu={OPENTOFU}") / "tofu"
        plugins = install_programs(f"terraform-provider-{provider}={PROVIDERS[provider]}").parent / "plugins"
        self._env = {
            "HOME": str(folder),
            "TMPDIR": str(folder),
            "CHECKPOINT_DISABLE": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), f"http://127.0.0.1:{proxy_port}"),
        }
        source = f"registry.terraform.io/hashicorp/{provider}"
        self._write("main", {"terraform": {"required_providers": {provider: {"source": source}}}})
        self._tofu("init", f"-plugin-dir={plugins}")
        self._schema = json.loads(self._tofu("providers", "schema", "-json"))["provider_schemas"][source]

    def problems(self, subjects):
        """Warnings count too: a deprecated field is one that the next major version drops."""
        problems, by_file = [], {}
        for index, subject in enumerate(subjects):
            label = f"subject{index}"
            if configuration := self._configuration(subject, label, problems):
                by_file[self._write(label, configuration).name] = subject
        try:
            report = json.loads(self._tofu("validate", "-json", "-consolidate-warnings=false", accept=(0, 1)))
        finally:
            for name in by_file:
                (self._folder / name).unlink()
        for diagnostic in report["diagnostics"]:
            subject = by_file.get(diagnostic.get("range", {}).get("filename"))
            assert subject, f"OpenTofu refused the configuration as a whole: {diagnostic}"
            line = diagnostic.get("snippet", {}).get("code", "").strip()
            problems.append(Problem(subject, f"{diagnostic['summary']}: {diagnostic['detail']} [{line}]"))
        return problems

    def _configuration(self, subject, label, problems):
        if subject.kind == "provider":
            translation = Translation(subject, self._schema["provider"]["block"])
            problems += translation.problems
            return {
                "provider": {self._provider: translation.body | {"alias": label}},
                # OpenTofu passes over a provider that nothing uses.
                "data": {_NO_ARGUMENTS[self._provider]: {label: {"provider": f"{self._provider}.{label}"}}},
            }
        section, schemas = _SECTIONS[subject.kind]
        type_ = terraform_type(subject.token, self._provider, self._schema[schemas])
        if type_ is None:
            problems.append(Problem(subject, f"the {self._provider} provider has no such {section} type"))
            return None
        translation = Translation(subject, self._schema[schemas][type_]["block"])
        problems += translation.problems
        return {section: {type_: {label: translation.body}}}

    def _write(self, name, configuration):
        path = self._folder / f"{name}.tf.json"
        path.write_text(json.dumps(configuration, indent=1, ensure_ascii=False), encoding="utf-8")
        return path

    def _tofu(self, *arguments, accept=(0,)):
        command = [self._program, *arguments]
        done = subprocess.run(
            command, cwd=self._folder, env=self._env, capture_output=True, encoding="utf-8", timeout=600
        )
        assert done.returncode in accept and done.stdout, f"tofu {arguments[0]} failed:\n{done.stderr}"
        return done.stdout
