"""Speaks Salt's protocol to a Brine master, well and badly, and prints what came back."""

import base64
import hashlib
import hmac
import json
import os
import subprocess
import sys

import msgpack
import zmq
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

requests, publications, brine, native_jid, secret_path = sys.argv[1:]
context = zmq.Context()
context.setsockopt(zmq.LINGER, 0)
context.setsockopt(zmq.RCVTIMEO, 60_000)
socket = context.socket(zmq.REQ)
socket.connect(f"tcp://{requests}")
OAEP = padding.OAEP(padding.MGF1(hashes.SHA1()), hashes.SHA1(), None)


def exchange(message):
    socket.send(message if isinstance(message, bytes) else msgpack.packb(message))
    return msgpack.unpackb(socket.recv())


def seal(key, value):
    plain, iv = b"pickle::" + msgpack.packb(value), os.urandom(16)
    fill = 16 - len(plain) % 16
    cipher = Cipher(algorithms.AES(key[:24]), modes.CBC(iv)).encryptor()
    body = iv + cipher.update(plain + bytes([fill]) * fill)
    return body + hmac.digest(key[24:], body, hashlib.sha256)


def unseal(key, sealed, nonce_bytes=0):
    if hmac.digest(key[24:], sealed[:-32], hashlib.sha256) != sealed[-32:]:
        return None
    plain = (
        Cipher(algorithms.AES(key[:24]), modes.CBC(sealed[:16]))
        .decryptor()
        .update(sealed[16:-32])
    )
    return msgpack.unpackb(plain[8 + nonce_bytes : -plain[-1]])


class Minion:
    def __init__(self, name):
        self.name, self.key = name, rsa.generate_private_key(65537, 2048)

    def knock(self, version=3):
        form = (
            serialization.Encoding.PEM,
            serialization.PublicFormat.SubjectPublicKeyInfo,
        )
        public = self.key.public_key().public_bytes(*form).decode()
        load = {"cmd": "_auth", "id": self.name, "nonce": "0" * 32, "pub": public}
        return exchange({"enc": "clear", "version": version, "load": load})

    def join(self):
        welcome = msgpack.unpackb(self.knock()["load"])
        self.stream, self.session = (
            base64.b64decode(self.key.decrypt(welcome[name], OAEP))
            for name in ("aes", "session")
        )
        return self

    def envelope(self, cmd, **fields):
        body = {"cmd": cmd, "id": self.name, "nonce": os.urandom(16).hex(), **fields}
        return {
            "enc": "aes",
            "version": 3,
            "id": self.name,
            "load": seal(self.session, body),
        }

    def ask(self, cmd, **fields):
        reply = exchange(self.envelope(cmd, **fields))
        return reply if isinstance(reply, str) else unseal(self.session, reply, 32)

    def answer(self, job, value):
        return self.ask("_return", jid=job["jid"], fun=job["fun"], **{"return": value})


def run(*words):
    subprocess.run([brine, *words], check=True, stdout=subprocess.DEVNULL)


def send_too_much():
    flood = context.socket(zmq.REQ)
    hangups = flood.get_monitor_socket(zmq.EVENT_DISCONNECTED)
    flood.connect(f"tcp://{requests}")
    flood.send(bytes(65 << 20))
    return "hung up" if hangups.poll(60_000) else "taken"


def wear_out_a_key():
    minion, count = Minion("busy").join(), 0
    while count < 10_000 and minion.ask("_file_envs") == ["base"]:
        count += 1
    assert minion.join().ask("_file_envs") == ["base"]
    run("key", "-d", "busy", "-y")
    return count


def next_job(subscriber):
    return msgpack.unpackb(subscriber.recv())["load"]


one, two = Minion("one").join(), Minion("two").join()
whole = msgpack.packb(one.envelope("_file_envs"))
garbage = [
    b"",
    b"\xc1",
    b"\x91" * 9999,
    b"\xdd\xff\xff\xff\xff",
    whole[:-1],
    whole[:-1] + bytes([whole[-1] ^ 1]),
]
garbage += [
    [],
    {"load": 1, "version": 3},
    {"version": 3, "load": {"cmd": "_auth", "pub": "x"}},
]
garbage += [
    {
        "enc": "clear",
        "version": 3,
        "load": {"cmd": "publish", "fun": "test.ping", "tgt": "*"},
    }
]
seen = {"malformed": sorted({exchange(message) for message in garbage})}
seen["version 2"] = Minion("ancient").knock(version=2)
seen["an id that is a path"] = Minion("../etc").knock()
seen["a native minion's id"] = msgpack.unpackb(Minion("native").knock()["load"])["ret"]
assert unseal(one.session, exchange(whole), 32) == ["base"]
seen["replayed"] = exchange(whole)
seen["another's id inside"] = one.ask("_pillar", id="two", grains={})
seen["another's id outside"] = exchange(
    {**one.envelope("_pillar", id="two", grains={}), "id": "two"}
)
seen["unknown"] = one.ask("_syndic_return", load=[])
seen["wrong types"] = one.ask("_serve_file", path=["served"], loc=-1)
seen["reserved tag"] = one.ask(
    "_minion_event", tag=f"salt/job/{native_jid}/ret/native", data={}
)
escapes = [
    ("base", "../secret"),
    ("base", secret_path),
    ("base", "link"),
    ("..", "secret"),
]
seen["outside the roots"] = [
    [one.ask(cmd, saltenv=env, path=path) for cmd in ("_serve_file", "_file_hash")]
    for env, path in escapes
]
seen["another's answers"] = one.ask("pub_ret", jid=native_jid)
seen["large"] = one.answer({"jid": "req", "fun": "cmd.run"}, "x" * 5_000_000)
seen["too large"] = send_too_much()
seen["afterwards"] = one.ask("_serve_file", path="served")["data"].decode()
seen["requests before a new key"] = wear_out_a_key()

subscriber = context.socket(zmq.SUB)
subscriber.subscribe(b"")
subscriber.connect(f"tcp://{publications}")
first = next_job(subscriber)
roll_call = unseal(one.join().stream, first)
two.join()
for minion in one, two:
    minion.answer(roll_call, {"os": "Test"})
one.answer({"jid": native_jid, "fun": "cmd.run"}, "forged")
run("native", "test.ping")
run("--async", "-G", "os:Test", "test.echo", "hi")
job = unseal(one.stream, next_job(subscriber))
seen["functions on the stream"] = [roll_call["fun"], job["fun"]]

run("key", "-d", "one", "-y")
seen["a deleted minion's request"] = one.ask("_file_envs")
run("--async", "two", "test.ping")
# A question about the job before may come first.
while (sealed := next_job(subscriber)) and (unseal(one.stream, sealed) or {}).get(
    "fun"
) == "saltutil.find_job":
    pass
seen["it reads the stream"] = unseal(one.stream, sealed) is not None
seen["the others read it"] = unseal(two.join().stream, sealed) is not None
print(json.dumps(seen))
