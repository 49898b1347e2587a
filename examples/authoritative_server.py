"""An authoritative asyncio server at a fixed 20 ticks a second, with two little clients.

Only the server simulates, so it needs no `Session`. Clients send wishes, one word a line, and get
the world as a line of JSON after each frame.
"""

import asyncio
import contextlib
import itertools
import json

from evenframe import Loop, Tick

HOST = "127.0.0.1"
SPEED = 5.0
HEADINGS = {b"left": -1, b"stop": 0, b"right": 1}
MOST_UNSENT = 65_536  # bytes; a client that reads too slowly misses states and holds nobody up


class Server:
    def __init__(self) -> None:
        # With nothing to draw, a frame is only needed when there is a tick.
        self.loop = Loop(tick_rate=20, mode="frameskip", max_fps=None)
        self.places: dict[int, float] = {}
        self.headings: dict[int, int] = {}
        self.clients: dict[int, asyncio.StreamWriter] = {}
        self.numbers = itertools.count()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Turn one connection into inputs. It never touches the world itself."""
        player = next(self.numbers)
        self.clients[player] = writer
        self.loop.inputs.push((player, 0))
        try:
            with contextlib.suppress(ConnectionError, ValueError):  # the latter: an endless line
                async for line in reader:
                    if line.strip() in HEADINGS:  # a client may wish, and nothing more
                        self.loop.inputs.push((player, HEADINGS[line.strip()]))
        finally:
            self.loop.inputs.push((player, None))
            self.clients.pop(player).close()

    def update(self, tick: Tick) -> None:
        for player, heading in tick.inputs:
            if heading is None:
                self.places.pop(player, None)
                self.headings.pop(player, None)
            else:
                self.places.setdefault(player, 0.0)
                self.headings[player] = heading
        for player, heading in self.headings.items():
            self.places[player] += heading * SPEED * tick.dt

    async def run(self, seconds: float) -> None:
        self.loop.schedule.once(lambda dt: self.loop.stop(), seconds=seconds)
        async for frame in self.loop:  # connections are served while it waits
            for tick in frame.ticks():
                self.update(tick)
            for player, writer in self.clients.items():
                if player in self.places and writer.transport.get_write_buffer_size() < MOST_UNSENT:
                    state = {"tick": self.loop.tick_count, "you": player, "places": self.places}
                    writer.write(json.dumps(state).encode() + b"\n")
        for writer in self.clients.values():
            writer.close()


async def client(port: int, wish: str) -> None:
    reader, writer = await asyncio.open_connection(HOST, port)
    writer.write(f"teleport 1000\n{wish}\n".encode())  # the server ignores the first
    states = [json.loads(line) async for line in reader]
    writer.close()
    last = states[-1]
    place = last["places"][str(last["you"])]
    print(f"going {wish}: {len(states)} states, and at {place:+.2f} on tick {last['tick']}")


async def main() -> None:
    server = Server()
    async with await asyncio.start_server(server.serve, HOST, 0, limit=256) as listener:
        port = listener.sockets[0].getsockname()[1]
        await asyncio.gather(server.run(seconds=2), client(port, "left"), client(port, "right"))
    print(f"server: {server.loop.tick_count} ticks in {server.loop.time} s of game time")


if __name__ == "__main__":
    asyncio.run(main())
