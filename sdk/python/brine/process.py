"""Running programs, under `run:` rules. No shell reads the arguments."""

from collections.abc import Mapping
from dataclasses import dataclass

from ._host import Error, interface, milliseconds


@dataclass(frozen=True)
class Output:
    status: int
    timed_out: bool
    stdout: str
    stderr: str

    def check(self) -> "Output":
        """Turn a failure of the program into an `Error`, which quotes its stderr."""
        if self.timed_out:
            raise Error("the program timed out", "timed_out")
        if self.status != 0:
            message = f"the program ended with status {self.status}: {self.stderr.strip()}"
            raise Error(message.removesuffix(": "))
        return self


def run(
    program: str,
    *arguments: str,
    stdin: str | bytes = b"",
    env: Mapping[str, str] | None = None,
    cwd: str | None = None,
    user: str | None = None,
    timeout: float | None = None,
) -> Output:
    """Run a program to its end. That it fails is no error: see `Output.check`."""
    with interface("process", "`run:`") as process:
        command = process.Command(
            program=program,
            arguments=list(arguments),
            environment=list((env or {}).items()),
            inherit_environment=False,
            directory=cwd,
            user=user,
            group=None,
            umask=None,
            stdin=stdin.encode() if isinstance(stdin, str) else stdin,
            merge_output=False,
            timeout_milliseconds=milliseconds(timeout),
        )
        output = process.run(command)
    stdout, stderr = (text.decode(errors="replace") for text in (output.stdout, output.stderr))
    return Output(output.status, output.timed_out, stdout, stderr)


def which(name: str) -> str | None:
    with interface("process", "`run:`") as process:
        path: str | None = process.which(name)
    return path
