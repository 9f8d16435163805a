"""One suite to a namespace.

A claim is an abstract Unix socket. It ends with its process, and is seen by just those processes
that share this machine's loopback. Those are all that a run on this machine alone can meet.
"""

import errno
import hashlib
import itertools
import os
import socket
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from sim2real_inverse.errors import InputError
from sim2real_inverse.schema.fields import ros_name

NAMESPACE = "/sim2real"
CONTROL = ("inverse_dynamics", "guard", "sim_policy")
LEARNING = ("explorer", "trainer")


class TakenError(InputError):
    def __init__(self, namespace: str) -> None:
        super().__init__(
            f"another suite is running in {namespace}; stop it, or give this one a --namespace"
        )


def suite_namespace(given: str) -> str:
    """For the option `--namespace`."""
    try:
        return (given and ros_name(given)) + NAMESPACE
    except ValueError as error:
        raise InputError(f"--namespace: {error}") from None


def stand_in_prefix(namespace: str) -> str:
    """Where a stand-in has its topics, for the suite in `namespace`."""
    return "/sim2real_sim" + namespace.removesuffix(NAMESPACE).replace("/", "__")


@dataclass(frozen=True)
class Domain:
    """A ROS domain, as this machine sees it."""

    number: int

    @staticmethod
    def of(environment: Mapping[str, str] = os.environ) -> "Domain":
        """The one that these variables select."""
        given = environment.get("ROS_DOMAIN_ID") or "0"
        if not given.strip().isdecimal():
            raise InputError(f"ROS_DOMAIN_ID is a number, not {given!r}")
        return Domain(int(given))

    def claim_node(self, namespace: str, node: str, on_network: bool) -> ExitStack:
        """Raises if another process has this node's name."""
        return self._claim(namespace, [node, *[f"{node} on the network"] * on_network])

    def is_on_network(self, namespace: str) -> bool:
        """Whether a suite on this machine has that namespace, and is open to other machines."""
        return any(self._is_held(namespace, f"{n} on the network") for n in CONTROL + LEARNING)

    def claim_run(
        self, namespace: str, nodes: Sequence[str], seen: Collection[str] = ()
    ) -> ExitStack:
        """Holds the namespace until its nodes are up, and after. `seen` are on the network."""
        if any(f"{namespace}/{node}" in seen or self._is_held(namespace, node) for node in nodes):
            raise TakenError(namespace)
        return self._claim(namespace, [f"the run of {node}" for node in nodes])

    def claim_apart(self, kind: str, preferred: str) -> tuple[str, str, ExitStack]:
        """The `preferred` namespace or else a free one, a prefix for its topics, and the claim."""
        for number in itertools.count(1):
            prefix = f"/sim2real_{kind}" + f"_{number}" * (number > 1)
            namespace = prefix + NAMESPACE if number > 1 else preferred
            with suppress(TakenError), ExitStack() as claims:
                claims.enter_context(self._claim(prefix, ["the topics"]))
                claims.enter_context(self.claim_run(namespace, CONTROL + LEARNING))
                return namespace, prefix, claims.pop_all()
        raise AssertionError

    def _claim(self, namespace: str, names: Sequence[str]) -> ExitStack:
        with ExitStack() as claims:
            for name in names:
                claim = claims.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
                try:
                    claim.bind(self._address(namespace, name))
                except OSError as error:
                    if error.errno == errno.EADDRINUSE:
                        raise TakenError(namespace) from None
                    raise
            return claims.pop_all()

    def _is_held(self, namespace: str, name: str) -> bool:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe:
            return probe.connect_ex(self._address(namespace, name)) == 0

    def _address(self, namespace: str, name: str) -> str:
        digest = hashlib.sha256(f"{self.number} {namespace} {name}".encode()).hexdigest()
        return f"\0sim2real_inverse {digest}"
