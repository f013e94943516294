//! Two tests that never end, and one that does.
#[cfg(test)]
mod tests {
    #[inline(never)]
    fn helper() {
        loop {
            std::thread::park();
        }
    }

    #[test]
    fn a_channel_is_never_closed() {
        let (_sender, receiver) = std::sync::mpsc::channel::<i32>();
        receiver.recv().unwrap();
    }

    #[test]
    fn parks() {
        helper()
    }

    #[test]
    fn passes() {}
}
