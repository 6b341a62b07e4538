#!/usr/bin/env python3
"""Keep a mirror of one namespace, across restarts of its daemon.

    pip install websockets
    python3 examples/mirror.py state/props.sock maild.accounts

Prints the whole mirror as a line of JSON whenever it changes. docs/wire.md has the protocol.
"""

import argparse
import collections
import itertools
import json
import sys
import time

from websockets.exceptions import WebSocketException
from websockets.sync.client import unix_connect


class Refused(Exception):
    """An error reply from the daemon."""

    def __init__(self, body):
        super().__init__(body["message"])
        self.code = body["error_code"]


class Namespace:
    """Requests to one namespace, and the events of its watch, on one connection."""

    def __init__(self, socket, qualified_name):
        self.socket = socket
        self.service, _, self.name = qualified_name.partition(".")
        self.ids = itertools.count(1)
        self.events = collections.deque()

    def call(self, verb, **headers):
        # `args` can carry any key, even one with line breaks.
        args = json.dumps({"namespace": self.name, **headers})
        command = f"{self.service}.props.{verb}"
        self.socket.send(f"---\ncommand: {command}\nid: {next(self.ids)}\nargs: {args}\n---\n")
        while (message := self.receive())[0]["type"] == "event":
            self.events.append(message)
        return body_of(*message)

    def next_event(self):
        return body_of(*(self.events.popleft() if self.events else self.receive()))

    def receive(self):
        head, _, body = self.socket.recv().removeprefix("---\n").partition("\n---\n")
        return dict(line.split(": ", 1) for line in head.split("\n")), json.loads(body)


def body_of(headers, body):
    if headers.get("rc", "0") != "0":
        raise Refused(body)
    return body


def with_defaults(value, field_type):
    """The wire is sparse: a field that was never set is absent, at any depth."""
    if value is None or isinstance(field_type, str):
        return value
    match field_type["kind"]:
        case "struct":
            return value | {
                field["name"]: with_defaults(value.get(field["name"], field["default"]), field["type"])
                for field in field_type["fields"]
            }
        case "list":
            return [with_defaults(item, field_type["item"]) for item in value]
        case "map":
            return {key: with_defaults(item, field_type["value"]) for key, item in value.items()}
        case "option":
            return with_defaults(value, field_type["inner"])
    return value


def follow(namespace):
    """Yields the records by key: once they are current, and then after each transaction."""
    record_type = {"kind": "struct", "fields": namespace.call("describe")["fields"]}
    records = {}

    def refresh(key):
        # An event says which record changed, not how.
        try:
            records[key] = with_defaults(namespace.call("get", key=key)["fields"], record_type)
        except Refused as refusal:
            if refusal.code != "not_found":
                raise
            records.pop(key, None)

    cursor = None
    while True:
        page = namespace.call("list", cursor=cursor, limit=1000)
        for record in page["records"]:
            records[record["key"]] = with_defaults(record["fields"], record_type)
        if (cursor := page["next_cursor"]) is None:
            break

    # The reply replays whatever was committed since the listing began, so nothing is missed.
    for event in namespace.call("watch", since_nseq=page["nseq"])["events"]:
        refresh(event["key"])
    while True:
        yield records
        while True:
            event = namespace.next_event()
            refresh(event["key"])
            if event["nseq"] == event["transaction"]:
                break


def main():
    parser = argparse.ArgumentParser(description="Mirror a namespace of a mixprops daemon.")
    parser.add_argument("socket", help="the daemon's socket, such as state/props.sock")
    parser.add_argument("namespace", help="a qualified namespace, such as maild.accounts")
    args = parser.parse_args()

    shown = complaint = None
    while True:
        try:
            with unix_connect(args.socket, "ws://localhost/ws", max_size=None) as socket:
                for records in follow(Namespace(socket, args.namespace)):
                    complaint = None
                    if (line := json.dumps(records, sort_keys=True)) != shown:
                        print(shown := line, flush=True)
        except BrokenPipeError:
            # The socket's own failures arrive as WebSocketException, so this is standard output.
            return
        except (OSError, WebSocketException, Refused) as error:
            if isinstance(error, Refused) and error.code not in ("unavailable", "replay_window_exceeded"):
                sys.exit(f"mirror: {error}")
            if str(error) != complaint:
                complaint = str(error)
                print(f"mirror: {complaint}; trying again", file=sys.stderr)
            time.sleep(0.2)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        pass
