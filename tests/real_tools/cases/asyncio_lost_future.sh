# expect: deadlock
# needs: python3
# culprit: t\.py
# An event loop awaits a future that nobody sets, beside a helper server.
. "$(dirname "$0")/../prelude.sh"
cat > t.py <<'E'
import asyncio, os
async def main():
    os.system("touch $ZOO_READY"); await asyncio.get_running_loop().create_future()
asyncio.run(main())
E
python3 -m http.server --bind 127.0.0.1 0 > /dev/null 2>&1 &
python3 t.py
