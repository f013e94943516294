# expect: healthy
# needs: make
# Light work that prints one solver line a second, differing only in its numbers.
. "$(dirname "$0")/../prelude.sh"
{ printf 'check:'; for i in $(seq "$ZOO_WORK"); do printf ' t%d' $i; done; printf '\nt%%:\n\t@sleep 1; echo "step $*: energy = -76.0$*2 residual = 1.$*e-5"\n'; } > Makefile
touch "$ZOO_READY"; make check
