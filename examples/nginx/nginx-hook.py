#!/usr/bin/env python3
"""nginx-hook.py check|apply ADDRESS: has nginx test, or serve, the hosts on standard input."""

import json, os, re, shutil, signal, subprocess, sys, tempfile, time
from pathlib import Path

NGINX = shutil.which("nginx") or "/usr/sbin/nginx"
RUN = Path("run").resolve()
HEAD = """pid nginx.pid; error_log error.log notice; events {} http {
access_log off; default_type text/plain; charset utf-8;
client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
uwsgi_temp_path tmp; scgi_temp_path tmp;
server_names_hash_bucket_size 512; server_names_hash_max_size 65536;
geo $dollar { default "$"; }
"""
# nginx has no escape for `$`, so a variable stands in for it.
ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "$": "${dollar}"})


def quoted(text):
    return f'"{text.translate(ESCAPES)}"'


def server(address, name, text, max_body, token=None, **_):
    """One line, so that the line of an error tells the host."""
    bearer = quoted(f"Bearer {token}")
    guard = f"if ($http_authorization != {bearer}) {{ return 401; }} " if token is not None else ""
    return (f"server {{ listen {address}; server_name {quoted(name)}; "
            f"client_max_body_size {quoted(max_body)}; "
            f"location / {{ {guard}return 200 {quoted(text)}; }} }}\n")


def render(folder, address, hosts):
    servers = "".join(server(address, **host) for host in hosts)
    others = f"server {{ listen {address} default_server; return 404; }}\n"
    (folder / "nginx.conf.new").write_text(HEAD + servers + others + "}\n", encoding="utf-8")
    (folder / "nginx.conf.new").replace(folder / "nginx.conf")


def nginx(folder, hosts, *flags):
    command = [NGINX, "-p", f"{folder}/", "-c", "nginx.conf", "-e", "stderr", *flags]
    ran = subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace")
    if ran.returncode != 0:
        found = re.search(r"\[emerg\](?: \d+#\d+:)? (.*) in \S+nginx.conf:(\d+)", ran.stderr)
        at = int(found[2]) - HEAD.count("\n") - 1 if found else -1
        sys.exit(f"{hosts[at]['name']}: {found[1]}" if 0 <= at < len(hosts) else ran.stderr)


def read(path):
    try:
        return Path(path).read_text(errors="replace").rstrip("\0\n ")
    except OSError:
        return ""


def master():
    """The id of our nginx, if it runs. Its pid file may be from before a reboot."""
    pid = read(RUN / "nginx.pid")
    title = read(f"/proc/{pid}/cmdline")
    return pid if title.startswith("nginx: master process") and str(RUN) in title else None


def workers():
    """Those that take new connections. One that is shutting down has a longer title."""
    parent = f"\nPPid:\t{master()}\n"
    return {process.name for process in Path("/proc").glob("[0-9]*")
            if read(process / "cmdline") == "nginx: worker process"
            and parent in read(process / "status")}


def apply(address, hosts):
    render(RUN, address, hosts)
    old = workers()
    if pid := master():
        os.kill(int(pid), signal.SIGHUP)
    else:
        nginx(RUN, hosts)
    # A reload is only a request. It is done when new workers have replaced the old.
    deadline = time.monotonic() + 20
    while not (now := workers()) or now & old:
        if time.monotonic() > deadline:
            sys.exit(f"nginx did not take the new configuration; see {RUN}/error.log")
        time.sleep(0.02)


def check(address, hosts):
    with tempfile.TemporaryDirectory(dir=RUN) as folder:
        render(Path(folder), address, hosts)
        nginx(folder, hosts, "-t", "-q")


os.umask(0o077)  # The configuration has the tokens.
RUN.mkdir(exist_ok=True)
job, address = sys.argv[1:]
records = json.load(sys.stdin.buffer)["records"]
{"check": check, "apply": apply}[job](address, [record["fields"] for record in records])
