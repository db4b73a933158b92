"""Serves fakenos's simulated command lines over SSH: simulator.py ADDRESS PORT PLATFORM..."""

import signal
import sys

from fakenos import FakeNOS

address, first_port, *platforms = sys.argv[1:]
hosts = {
    f"sw{number}": {
        "username": "operator",
        "password": "lab-password",
        "port": int(first_port) + number,
        "platform": platform,
        "server": {
            "plugin": "ParamikoSshServer",
            "configuration": {"address": address},
        },
    }
    for number, platform in enumerate(platforms)
}
FakeNOS(inventory={"hosts": hosts}).start()
print("serving", flush=True)
signal.pause()
