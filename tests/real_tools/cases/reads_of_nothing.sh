# expect: spin|polling|input
# needs: perl
# culprit: ^perl Makefile
# burns: yes
# A question is asked once, and the answer is read again and again from an input that has ended.
. "$(dirname "$0")/../prelude.sh"
echo '$|=1; print "Where is libfoo installed? "; my $answer; sysread STDIN, $answer, 99 until $answer' > Makefile.PL
touch "$ZOO_READY"; perl Makefile.PL </dev/null
