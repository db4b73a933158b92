"""A switch that speaks eAPI, with configuration sessions: eapi.py ADDRESS PORT.

It prints each command that it runs. A session that holds `hostname lost` commits, and then drops
the connection without an answer.
"""

import base64
import difflib
import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

LOGIN = "Basic " + base64.b64encode(b"operator:lab-password").decode()
ENABLE_PASSWORD = 'en"able\\pw'
MAX_SESSIONS = 5
KEYWORDS = {"banner", "hostname", "ntp", "vlan"}

PORT = {
    "lineProtocolStatus": "up",
    "interfaceStatus": "connected",
    "description": "uplink",
    "lastStatusChangeTimestamp": 1700000000.5,
    "mtu": 9214,
    "bandwidth": 10_000_000_000,
    "physicalAddress": "00:1c:73:00:00:0a",
}
NEIGHBOR = {
    "chassisId": "001c.7300.000b",
    "systemName": "spine1",
    "systemCapabilities": {"router": True, "bridge": False},
    "neighborInterfaceInfo": {"interfaceId": '"Ethernet7"'},
}
ADDRESSES = {
    "primaryIp": {"address": "192.0.2.1", "maskLen": 31},
    "secondaryIpsOrderedList": [{"address": "198.51.100.1", "maskLen": 24}],
}
ARP = [
    {
        "address": f"192.0.2.{n}",
        "age": n,
        "hwAddress": f"001c.7300.000{n}",
        "interface": "Ethernet2",
    }
    for n in (2, 3)
]
MODELS = {
    "show version": {
        "modelName": "vEOS",
        "serialNumber": "S1",
        "internalVersion": "4.30.1F",
        "uptime": 60.5,
    },
    "show hostname": {"hostname": "leaf1", "fqdn": "leaf1.example.net"},
    "show interfaces": {
        "interfaces": {
            "Ethernet10": {
                **PORT,
                "lineProtocolStatus": "down",
                "interfaceStatus": "disabled",
            },
            "Ethernet2": PORT,
        }
    },
    "show ip interface": {"interfaces": {"Ethernet2": {"interfaceAddress": ADDRESSES}}},
    "show arp vrf all": {"vrfs": {"default": {"ipV4Neighbors": ARP}}},
    "show lldp neighbors detail": {
        "lldpNeighbors": {
            "Ethernet2": {"lldpNeighborInfo": [NEIGHBOR]},
            "Ethernet10": {"lldpNeighborInfo": []},
        }
    },
}

files = {"running-config": ["hostname leaf1"], "startup-config": ["hostname leaf1"]}
sessions = {}


class Refusal(Exception):
    def __init__(self, code=1002, reason="Invalid input"):
        self.code, self.reason = code, reason


class CommandLine:
    """Lasts for one request."""

    def __init__(self):
        self.enabled = False
        self.session = None
        self.hangs_up = False

    def run(self, command, given, encoding):
        if encoding == "json" and command in MODELS:
            return MODELS[command]
        text = self.text(command, given)
        if encoding == "json" and text:
            raise Refusal(1003, "This is an unconverted command")
        return {"output": text or ""} if encoding == "text" else {}

    def text(self, command, given):
        match command.split():
            case ["enable"]:
                self.enabled = given == ENABLE_PASSWORD
                if not self.enabled:
                    raise Refusal(1000, "Bad secret")
            case _ if not self.enabled:
                raise Refusal(1005, "Invalid input (privileged mode required)")
            case ["show", "version"]:
                return "Arista vEOS\n"
            case ["show", "running-config" | "startup-config" as name]:
                return "".join(f"{line}\n" for line in files[name])
            case ["show", "configuration", "sessions"]:
                return "".join(f"{name}\n" for name in sessions)
            case ["show", "session-config", "diffs"] if self.session:
                return diff(self.session)
            case ["show", "session-config", "named", name, "diffs"] if name in sessions:
                return diff(name)
            case ["show", "session-config", "named", name] if name in sessions:
                return "".join(f"{line}\n" for line in sessions[name])
            case ["configure", "session", name]:
                if name not in sessions and len(sessions) == MAX_SESSIONS:
                    raise Refusal(
                        1000, "Maximum number of pending sessions has been reached"
                    )
                sessions.setdefault(name, list(files["running-config"]))
                self.session = name
            case ["configure", "session", name, "commit" | "abort" as verb] if (
                name in sessions
            ):
                self.close(name, verb)
            case ["commit" | "abort" as verb] if self.session:
                self.close(self.session, verb)
            case ["configure", "replace", name] if name in files:
                files["running-config"] = files[name]
            case ["copy", "running-config", name]:
                files[name] = files["running-config"]
            case ["write", "memory"]:
                files["startup-config"] = files["running-config"]
            case ["rollback", "clean-config"] if self.session:
                sessions[self.session] = []
            case [keyword, *_] if self.session and keyword in KEYWORDS:
                line = f"{command}\n{given}EOF" if given else command
                if line not in sessions[self.session]:
                    sessions[self.session].append(line)
            case _:
                raise Refusal()

    def close(self, name, verb):
        lines, self.session = sessions.pop(name), None
        if verb == "commit":
            files["running-config"] = lines
            self.hangs_up = "hostname lost" in lines


def diff(name):
    names = ("system:/running-config", f"session:/{name}-session-config")
    lines = difflib.unified_diff(
        files["running-config"], sessions[name], *names, lineterm=""
    )
    return "".join(f"{line}\n" for line in lines)


def run_commands(line, cmds, encoding):
    results = []
    for number, entry in enumerate(cmds, 1):
        entry = entry if isinstance(entry, dict) else {"cmd": entry}
        print(entry["cmd"], flush=True)
        try:
            results.append(line.run(entry["cmd"], entry.get("input"), encoding))
        except Refusal as refusal:
            message = f"CLI command {number} of {len(cmds)} '{entry['cmd']}' failed"
            data = [*results, {"errors": [refusal.reason]}]
            return {"error": {"code": refusal.code, "message": message, "data": data}}
    return {"result": results}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Authorization"] != LOGIN:
            return self.answer(401, b"Unable to authenticate user")
        if (self.path, request["method"], request["jsonrpc"]) != (
            "/command-api",
            "runCmds",
            "2.0",
        ):
            return self.answer(404, b"Not found")
        line, params = CommandLine(), request["params"]
        reply = run_commands(line, params["cmds"], params["format"])
        if not line.hangs_up:
            self.answer(
                200,
                json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}).encode(),
            )

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


server = HTTPServer((sys.argv[1], int(sys.argv[2])), Handler)
print("serving", flush=True)
server.serve_forever()
