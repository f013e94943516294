# expect: pipe
# needs: ninja-build
# culprit: ^sort
# mentions: symbols\.fifo
# A step of ninja opens a FIFO that nobody writes.
. "$(dirname "$0")/../prelude.sh"
mkfifo symbols.fifo
printf 'rule table\n  command = sort symbols.fifo -o $out\nbuild table.txt: table\n' > build.ninja
touch "$ZOO_READY"; ninja
