"""Talks to a Brine master's three sockets with libzmq, and prints what happened."""

import os
import sys

import msgpack
import zmq
from zmq.utils.monitor import recv_monitor_message

requests, publications, operator = sys.argv[1:]
context = zmq.Context()
context.setsockopt(zmq.LINGER, 0)
context.setsockopt(zmq.RCVTIMEO, 60_000)

# libzmq hangs up unless its PINGs are answered.
dealer = context.socket(zmq.DEALER)
dealer.setsockopt(zmq.HEARTBEAT_IVL, 200)
dealer.setsockopt(zmq.HEARTBEAT_TIMEOUT, 2000)
hangups = dealer.get_monitor_socket(zmq.EVENT_DISCONNECTED)
dealer.connect(f"tcp://{requests}")
dealer.send(b"BRINE\x01" + os.urandom(32))
print(f"noise answer: {len(dealer.recv())} bytes")
print(f"alive after pings: {not hangups.poll(3000)}")

subscriber = context.socket(zmq.SUB)
subscriber.subscribe(b"")
handshakes = subscriber.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED)
subscriber.connect(f"tcp://{publications}")
recv_monitor_message(handshakes)

client = context.socket(zmq.DEALER)
client.connect(f"ipc://{operator}")
job = {
    "target": {"kind": "glob", "text": "*", "delimiter": ":"},
    "calls": [{"function": "test.ping", "arguments": []}],
    "timeout": {"secs": 60, "nanos": 0},
    "follow": True,
}
client.send(msgpack.packb({"publish": job}))
_, report = (msgpack.unpackb(client.recv())["item"] for _ in range(2))

received = "a message" if subscriber.poll(200) else "nothing"
print(f"subscriber: handshake done, {received} received")
print(f"{report['report']['minion']}: {report['report']['outcome']['state']}")
