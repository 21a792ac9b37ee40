// Spends about 300 ms in a generic method, through an inlined function.
use std::time::{Duration, Instant};

// Debian 12's Rust has no std::hint::black_box.
#[inline(always)]
fn black_box(value: u64) -> u64 {
    unsafe { std::ptr::read_volatile(&value) }
}

mod engine {
    pub struct Mixer<T>(pub T);

    #[inline(always)]
    fn scramble(mut value: u64) -> u64 {
        for _ in 0..200_000 {
            value = super::black_box(value.wrapping_mul(31) ^ 7);
        }
        value
    }

    impl<T> Mixer<T> {
        #[inline(never)]
        pub fn mix(&self, value: u64) -> u64 {
            scramble(value)
        }
    }
}

fn main() {
    let start = Instant::now();
    let milliseconds = std::env::args().nth(1).map_or(300, |text| text.parse().unwrap());
    while start.elapsed() < Duration::from_millis(milliseconds) {
        black_box(engine::Mixer(1u8).mix(black_box(1)));
    }
}
