"""Runs mirror.py against the real daemon: python3 examples/test_mirror.py target/debug/mixprops"""

import contextlib
import json
import pathlib
import signal
import subprocess
import sys
import tempfile
import time

EXAMPLES = pathlib.Path(__file__).parent
BINARY = sys.argv[1]
NAMESPACE = "maild.accounts"


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def daemon(state):
    """Serves until the block ends, and is then killed without warning."""
    with running(BINARY, "serve", EXAMPLES / "mail.service.mix", "--state-dir", state):
        probe = [BINARY, "describe", NAMESPACE, "--state-dir", state]
        while subprocess.run(probe, capture_output=True).returncode != 0:
            time.sleep(0.02)
        yield


def write(state, verb, *arguments):
    subprocess.run([BINARY, verb, NAMESPACE, *arguments, "--state-dir", state], check=True)


def account(name, **fields):
    defaults = {"quota_mb": 500, "spam_enabled": True, "spam_threshold": 5.0, "aliases": []}
    email = f"{name}@example.org"
    return {email: {"email": email, "username": name, **defaults, **fields}}


def expect(mirror, records):
    if not any(json.loads(line) == records for line in mirror.stdout):
        raise AssertionError(f"the mirror ended before it showed {records}")


def time_out(*_):
    raise TimeoutError("the mirror did not catch up")


def test_mirror_follows_writes_and_hand_edits_across_a_restart(state):
    command = [sys.executable, EXAMPLES / "mirror.py", state / "props.sock", NAMESPACE]
    with contextlib.ExitStack() as stack:
        with daemon(state):
            write(state, "set", "ann@example.org", "username=ann", "password_hash=hidden")
            mirror = stack.enter_context(running(*command, stdout=subprocess.PIPE))
            expect(mirror, account("ann"))
            write(state, "set", "bob@example.org", "username=bob", "quota_mb=7")
            expect(mirror, account("ann") | account("bob", quota_mb=7))

        # More than one page, added while the daemon is down.
        names = [f"user{number}" for number in range(1200)]
        with open(state / "accounts.mix", "a") as file:
            file.writelines(f'"{name}@example.org": {{ username: "{name}" }}\n' for name in names)
        added = {email: fields for name in names for email, fields in account(name).items()}

        with daemon(state):
            expect(mirror, account("ann") | account("bob", quota_mb=7) | added)
            write(state, "delete", "ann@example.org")
            expect(mirror, account("bob", quota_mb=7) | added)


if __name__ == "__main__":
    signal.signal(signal.SIGALRM, time_out)
    signal.alarm(60)
    with tempfile.TemporaryDirectory() as folder:
        test_mirror_follows_writes_and_hand_edits_across_a_restart(pathlib.Path(folder))
    print("ok")
