# expect: healthy
# needs: nodejs
# A silent client and server exchange records over loopback, at almost no cost in CPU.
. "$(dirname "$0")/../prelude.sh"
cat > server.js <<'E'
const server = require("net").createServer(c => { c.pipe(c); server.close() });
server.listen(0, "127.0.0.1", () => require("fs").writeFileSync("port", "" + server.address().port));
E
cat > client.js <<'E'
const c = require("net").connect(+process.argv[2], "127.0.0.1"), end = Date.now() + 1000 * process.env.ZOO_WORK;
const send = () => Date.now() < end ? c.write(require("crypto").randomBytes(8000)) : c.end();
c.on("connect", send).on("data", () => setTimeout(send, 100));
E
node server.js &
until [ -s port ]; do sleep 0.1; done
touch "$ZOO_READY"; node client.js "$(cat port)"
