//! Run-time choice of the instruction set.

/// Evaluates `$body` with `$simd` bound to the token of a [`fearless_simd::Level`].
///
/// On x86-64 this leaves out SSE4.2, which gains nothing over SSE2 here but costs as much to compile.
#[macro_export]
macro_rules! with_simd {
    ($level:expr, $simd:ident => $body:expr) => {{
        let level: fearless_simd::Level = $level;
        #[cfg(target_arch = "x86_64")]
        let result = if let Some($simd) = level.as_avx512() {
            $body
        } else if let Some($simd) = level.as_avx2() {
            $body
        } else if let Some($simd) = level.as_sse2() {
            $body
        } else {
            unreachable!("x86-64 includes SSE2")
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = fearless_simd::dispatch!(level, $simd => $body);
        result
    }};
}
