"""Answer calls as `salt-call --local -c DIR` does: a line of JSON in, a line of JSON out."""

import json
import os
import sys

import salt.client
import salt.config
import salt.utils.args


def main() -> None:
    # Salt and the programs that it starts may print and read too.
    calls, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    options = salt.config.minion_config(os.path.join(sys.argv[1], "minion"))
    options.update(file_client="local", enable_fqdns_grains=False)
    caller = salt.client.Caller(mopts=options)
    for line in calls:
        function, *words = json.loads(line)
        arguments, keywords = salt.utils.args.parse_input(words, condition=False)
        caller.sminion.functions.pack["__context__"].clear()
        answer = caller.cmd(function, *arguments, **keywords)
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
