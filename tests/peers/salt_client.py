"""Pings one minion through a connected client of Salt's, and prints how long each ping takes."""

import sys
import time

import salt.client

config, minion, runs = sys.argv[1:]
client = salt.client.LocalClient(c_path=config)
for run in range(int(runs) + 1):
    started = time.perf_counter()
    answer = client.cmd(minion, "test.ping")
    elapsed = time.perf_counter() - started
    assert answer == {minion: True}, answer
    # The first one connects.
    if run:
        print(elapsed)
