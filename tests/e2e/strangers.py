#!/usr/bin/python3
"""Callers and servers that do not have the key. test_strangers.py runs this inside its cluster.

strangers.py call KIND COUNT ADDRESS PORT    keeps COUNT callers on a port, until it is killed
strangers.py serve CERTIFICATE ADDRESS PORT  is a TLS server with a certificate instead of the key
"""
import contextlib
import random
import socket
import ssl
import sys
import time

chance = random.Random(1)


def client_hello():
    outgoing = ssl.MemoryBIO()
    with contextlib.suppress(ssl.SSLWantReadError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(
            ssl.MemoryBIO(), outgoing, server_hostname="node"
        ).do_handshake()
    return outgoing.read()


def endless_hello():
    """Nearly all of the longest first message that TLS allows, which the server has to store."""
    message = b"\x01" + (131_000).to_bytes(3, "big") + bytes(7 * 16_384 - 4)
    pieces = (message[at : at + 16_384] for at in range(0, len(message), 16_384))
    return b"".join(b"\x16\x03\x01\x40\x00" + piece for piece in pieces)


HELLO = client_hello()
SPEECHES = {  # what a caller says, a piece each round
    "silent": lambda: [],
    "slow": lambda: [HELLO[at : at + 1] for at in range(len(HELLO) - 1)],
    "garbage": lambda: [chance.randbytes(chance.randrange(1, 20_000))],
    "large": lambda: [endless_hello()],
    "keyless": lambda: [HELLO],
}


def talk(kind, address):
    """A caller that says its next piece at each step, and dials again when it is hung up on."""
    while True:
        with contextlib.suppress(OSError), socket.create_connection(address, 5) as caller:
            caller.setblocking(False)
            speech = iter(SPEECHES[kind]())
            while True:
                with contextlib.suppress(BlockingIOError):
                    caller.send(next(speech, b""))
                    if not caller.recv(4096):
                        break
                yield True
        yield False


def call(kind, count, address, port):
    kinds = list(SPEECHES) if kind == "all" else [kind]
    callers = [talk(kinds[n % len(kinds)], (address, int(port))) for n in range(int(count))]
    hang_ups = 0
    while True:
        hang_ups += sum(not next(caller) for caller in callers)
        print(f"hung up on {hang_ups} times", flush=True)
        time.sleep(0.1)


def serve(certificate, address, port):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    listener = socket.create_server((address, int(port)))
    print("listening", flush=True)
    while True:
        try:
            with context.wrap_socket(listener.accept()[0], server_side=True) as caller:
                print("trusted with", caller.recv(4096), flush=True)
        except OSError:
            print("distrusted", flush=True)


if __name__ == "__main__":
    {"call": call, "serve": serve}[sys.argv[1]](*sys.argv[2:])
