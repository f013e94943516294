# expect: orphan
# needs: make perl
# culprit: ^perl -e
# make has ended, but a helper that it left behind keeps the pipe to tee open.
. "$(dirname "$0")/../prelude.sh"
printf 'check:\n\tperl -e sleep &\n\t@echo All tests passed\n' > Makefile
touch "$ZOO_READY"; make check 2>&1 | tee check.log
