//! Sines and cosines with a stated error, which the standard library's lack.

/// The sine and the cosine of a finite angle in degrees, each within 8 ROUNDOFF.
///
/// Whole quarter turns come off exactly. What is left is at most 45 degrees, and is rounded by under
/// 2 ROUNDOFF on its way to radians. Taylor's series then leaves out under 1e-19.
#[inline(always)]
pub fn sin_cos(degrees: f64) -> (f64, f64) {
    let within_turn = if degrees.abs() > 360.0 {
        degrees % 360.0
    } else {
        degrees
    };
    let quarters = (within_turn / 90.0 + 4.5) as i32 - 4;
    let x = (within_turn - 90.0 * f64::from(quarters)).to_radians();
    let (mut sine, mut cosine) = (1.0, 1.0);
    for k in [18.0, 16.0, 14.0, 12.0, 10.0, 8.0, 6.0, 4.0, 2.0] {
        sine = 1.0 - sine * (x * x * (1.0 / (k * (k + 1.0))));
        cosine = 1.0 - cosine * (x * x * (1.0 / (k * (k - 1.0))));
    }
    let sine = sine * x;
    match quarters & 3 {
        0 => (sine, cosine),
        1 => (cosine, -sine),
        2 => (-sine, -cosine),
        _ => (-cosine, sine),
    }
}
