# expect: healthy
# needs: python3
# A client and an asyncio server exchange two small messages a second over a Unix socket.
. "$(dirname "$0")/../prelude.sh"
cat > t.py <<'E'
import asyncio, os, socket, time
client, served = socket.socketpair()
async def serve():
    reader, writer = await asyncio.open_unix_connection(sock=served)
    while line := await reader.readline(): writer.write(line)
if not os.fork():
    client.close(); asyncio.run(serve()); os._exit(0)
os.system("touch $ZOO_READY")
for n in range(2 * int(os.environ["ZOO_WORK"])): client.sendall(b"%d\n" % n); client.recv(99); time.sleep(0.5)
E
python3 t.py
