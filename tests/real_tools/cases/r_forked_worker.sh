# expect: pipe
# needs: r-base-core
# culprit: pidfile (the worker)
# mentions: input\.fifo
# R's mclapply waits, with a timeout that it renews, for a forked worker that opens a FIFO nobody writes.
. "$(dirname "$0")/../prelude.sh"
mkfifo input.fifo; cat > tests.R <<'E'
parallel::mclapply(1:2, mc.cores = 2, function(n) if (n == 2) {
  ready <- Sys.getenv("ZOO_READY"); cat(Sys.getpid(), file = paste0(ready, ".pid")); file.create(ready)
  readLines(fifo("input.fifo", "r", blocking = TRUE))
})
E
OPENBLAS_NUM_THREADS=1 Rscript tests.R
