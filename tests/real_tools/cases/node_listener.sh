# expect: network
# needs: nodejs
# culprit: ^node
# mentions: (?i)listen
# avoids: https_proxy
# The tests have passed, but a server was not closed, and nobody calls it.
. "$(dirname "$0")/../prelude.sh"
cat > test.js <<'E'
require("http").createServer().listen(0, "127.0.0.1", () => {
  console.log("ok 1 - starts"); require("fs").writeFileSync(process.env.ZOO_READY, "");
});
E
node test.js
