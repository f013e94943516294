# expect: deadlock
# needs: cargo
# culprit: deps/queue-
# test: drains_on_close
# A Rust test receives from a channel whose only sender it holds itself.
. "$(dirname "$0")/../prelude.sh"
mkdir src; printf '[package]\nname = "queue"\nversion = "0.1.0"\n' > Cargo.toml
cat > src/lib.rs <<'E'
#[test] fn adds() {}
#[test] fn drains_on_close() {
    let (_sender, receiver) = std::sync::mpsc::channel::<u8>();
    std::fs::write(std::env::var("ZOO_READY").unwrap(), "").unwrap();
    for _ in receiver {}
}
#[test] fn removes() {}
E
CARGO_HOME=$PWD/home cargo test --offline --lib -- --test-threads 2
