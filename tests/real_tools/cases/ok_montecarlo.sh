# expect: healthy
# needs: perl
# burns: yes
# A silent computation.
. "$(dirname "$0")/../prelude.sh"
touch "$ZOO_READY"; perl -e '$t=time; $n+=rand()**2+rand()**2<1 while time-$t<$ENV{ZOO_WORK}'
