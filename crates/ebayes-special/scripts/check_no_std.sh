#!/bin/sh
# Link the crate into a library that has neither std nor an allocator. This needs no bare-metal
# target: std would clash with the panic handler, and alloc would ask for a global allocator.
set -eu
cd "$(dirname "$0")/.."
target=${CARGO_TARGET_DIR:-$(dirname "$(cargo locate-project --workspace --message-format plain)")/target}/no-std
cargo build --no-default-features --target-dir "$target"
rustc - --edition 2024 --crate-type staticlib -C panic=abort -o "$target/bare.a" \
    -L "dependency=$target/debug/deps" --extern "ebayes_special=$target/debug/libebayes_special.rlib" <<'RUST'
#![no_std]
pub use ebayes_special::*;

#[panic_handler]
fn halt(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
RUST
