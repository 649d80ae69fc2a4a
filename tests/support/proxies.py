"""Real nginx and real Traefik on loopback, with the configuration that the components produced."""

import json
import os
import re
import socket

from gpu_platform.sandbox.conda import install_programs

NGINX = "nginx=1.31.1"
TRAEFIK = "traefik=3.7.1"


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


def start_nginx(processes, folder, config, *, listen, upstream):
    """Changes only what a pod's own network, DNS and /tmp would stand for."""
    (folder / "var/tmp/nginx").mkdir(parents=True)
    config = config.replace(" /tmp/", f" {folder}/")
    config, listeners = re.subn(r"listen \d+;", "listen {}:{};".format(*listen), config)
    config, upstreams = re.subn(
        r"server \S+\.svc\.cluster\.local:\d+;", "server {}:{};".format(*upstream), config
    )
    assert (listeners, upstreams) == (1, 1)
    (folder / "nginx.conf").write_text(config)
    directives = "daemon off;" + (" user root;" if os.geteuid() == 0 else "")
    command = [install_programs(NGINX) / "nginx", "-e", "stderr", "-p", folder, "-c", folder / "nginx.conf"]
    with (folder / "nginx.log").open("ab") as log:
        processes.start([*command, "-g", directives], log, env={"PATH": os.defpath})


def start_traefik(processes, folder, arguments, *, kubeconfig, ports):
    """`ports` has one for each of the entry points web and websecure."""
    elsewhere = re.compile(r"--(entrypoints\.(\w+\.address|metrics|traefik)|metrics|ping|api|global)", re.I)
    arguments = [argument for argument in arguments if not elsewhere.match(argument)]
    arguments += [f"--entryPoints.{name}.address=127.0.0.1:{port}" for name, port in ports.items()]
    # Simulated pods have no address, so traffic goes to the Service's, which is a loopback one.
    arguments += ["--providers.kubernetesingress.nativelbbydefault=true", "--global.checknewversion=false"]
    with (folder / "traefik.log").open("ab") as log:
        command = [install_programs(TRAEFIK) / "traefik", *arguments]
        processes.start(command, log, env={"KUBECONFIG": str(kubeconfig)}, cwd=folder)


def arguments_from_values(values, folder):
    """What Traefik's chart makes of these values, for runs without the real chart."""
    web, secure = values["ports"]["web"], values["ports"]["websecure"]
    settings = {
        "entryPoints": {
            "web": web,
            "websecure": {**secure, "http": {"tls": True}},
        },
        "providers": {
            "kubernetesingress": {"ingressClass": values["providers"]["kubernetesIngress"]["ingressClass"]},
            "file": {"filename": folder / "tls.yaml"},
        },
    }
    (folder / "tls.yaml").write_text(json.dumps({"tls": {"options": values["tlsOptions"]}}))
    return list(_flags(settings, "--"))


def _flags(settings, prefix):
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flags(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}={str(value).lower() if isinstance(value, bool) else value}"
