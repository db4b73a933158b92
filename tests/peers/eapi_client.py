"""Holds eapi.py to what Arista's own client expects: eapi_client.py ADDRESS PORT."""

import sys

import pyeapi
from pyeapi.eapilib import CommandError, ConnectionError


def connect(password):
    address, port = sys.argv[1:]
    node = pyeapi.connect(
        "http", address, "operator", password, int(port), return_node=True
    )
    node.enable_authentication('en"able\\pw')
    return node


def failure(kind, action):
    try:
        action()
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__}")


node = connect("lab-password")
assert node.enable("show version")[0]["result"]["modelName"] == "vEOS"
# The client falls back to text when a command has no JSON form.
assert node.enable("show running-config")[0]["encoding"] == "text"

node.configure_session()
node.config(["vlan 7"])
assert "+vlan 7" in node.diff()
assert "vlan 7" not in node.get_config(as_string=True)
assert failure(CommandError, lambda: node.config(["vlna 8"])).error_code == 1002
node.commit()
assert "vlan 7" in node.get_config(as_string=True)

failure(ConnectionError, lambda: connect("wrong").enable("show version"))
print("accepted")
