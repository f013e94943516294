"""Unix sockets and their peers. The kernel is asked through netlink, as `ss -x` does; no socket is touched."""

from __future__ import annotations

import socket
import struct
from collections.abc import Collection, Iterator
from dataclasses import replace

from ebwatch.samples import Socket, SocketState
from ebwatch.system import netlink, procfs

_ALL_STATES = 0xFFFFFFFF
_SHOW_PEER = 4
_PEER_ATTRIBUTE = 2
_REQUEST = struct.Struct("=BBHIIIQ")
_REPLY = struct.Struct("=4xI8x")
_ATTRIBUTE = struct.Struct("=HHI")
_LISTENING_FLAG = 0x10000
_CONNECTED = "03"


def unix_sockets(pid: int, inodes: Collection[int]) -> list[Socket]:
    everything = {one.inode: one for one in _listed(pid)}
    wanted = [one for one in everything.values() if one.inode in inodes]
    if not wanted:
        return []
    peers = _peers_from_netlink()
    # Netlink knows only our own network namespace, and some kernels are built without it.
    is_guessed = not any(one.inode in peers for one in wanted)
    if is_guessed:
        peers = _peers_by_number(everything.values())
    found = []
    for one in wanted:
        peer = everything.get(peers.get(one.inode, 0))
        found.append(replace(one, peer=peer.inode, remote=peer.local, is_peer_guessed=is_guessed) if peer else one)
    return found


def _listed(pid: int) -> Iterator[Socket]:
    for line in procfs.read_text(f"/proc/{pid}/net/unix").split("\n")[1:]:
        fields = line.split(None, 7)
        if len(fields) < 7:
            continue
        flags, _, state_code, inode, *name = fields[3:]
        if not flags.isdigit() or not inode.isdigit() or inode == "0":
            continue
        state: SocketState = "connected" if state_code == _CONNECTED else "closed"
        if int(flags, 16) & _LISTENING_FLAG:
            state = "listening"
        path = "".join(name)
        yield Socket(int(inode), "Unix", state, path, "", is_accepted=state == "connected" and bool(path))


def _peers_by_number(sockets: Collection[Socket]) -> dict[int, int]:
    """`socketpair` makes its two ends one after the other."""
    unnamed = {one.inode for one in sockets if one.state == "connected" and not one.local}
    peers: dict[int, int] = {}
    for inode in sorted(unnamed):
        if inode not in peers and inode + 1 in unnamed:
            peers[inode], peers[inode + 1] = inode + 1, inode
    return peers


def _peers_from_netlink() -> dict[int, int]:
    """0 for a socket without a peer."""
    request = _REQUEST.pack(socket.AF_UNIX, 0, 0, _ALL_STATES, 0, _SHOW_PEER, 0)
    try:
        return dict(map(_inode_and_peer, netlink.list_sockets(request, timeout=1.0)))
    except (OSError, struct.error):
        return {}


def _inode_and_peer(reply: bytes) -> tuple[int, int]:
    """The peer is the first attribute, because nothing else was asked for."""
    (inode,) = _REPLY.unpack_from(reply)
    _, kind, value = _ATTRIBUTE.unpack_from(reply.ljust(_REPLY.size + _ATTRIBUTE.size, b"\0"), _REPLY.size)
    return inode, value if kind == _PEER_ATTRIBUTE else 0
