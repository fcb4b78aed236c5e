//! Float arithmetic that gives a result only when nothing is rounded.

/// Above this, the rounding error of a product cannot underflow to zero: 2^-968 would do.
const SMALLEST_PRODUCT: f64 = 1e-280;

pub(crate) fn sum(left: f64, right: f64) -> Option<f64> {
    // Taking the larger operand from the rounded sum is exact, so it shows any error.
    let sum = left + right;
    (sum - left == right && sum - right == left).then_some(sum)
}

pub(crate) fn product(left: f64, right: f64) -> Option<f64> {
    let product = left * right;
    let exact = product.abs() >= SMALLEST_PRODUCT && left.mul_add(right, -product) == 0.0;
    (product.is_finite() && (exact || left == 0.0 || right == 0.0)).then_some(product)
}

pub(crate) fn quotient(left: f64, right: f64) -> Option<f64> {
    let quotient = left / right;
    (product(quotient, right)? == left).then_some(quotient)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact_results_are_given() {
        assert_eq!(sum(0.5, -0.125), Some(0.375));
        assert_eq!(product(0.0, 1e-300), Some(0.0));
        assert_eq!(product(-1.5, 3.0), Some(-4.5));
        assert_eq!(quotient(0.1, 4.0), Some(0.025));
        assert_eq!(quotient(0.0, 3.0), Some(0.0));
    }

    #[test]
    fn rounding_overflow_and_underflow_are_refused() {
        for (left, right) in [(1.0, 1e-20), (1e-20, 1.0), (0.1, 0.2), (f64::MAX, f64::MAX)] {
            assert_eq!(sum(left, right), None, "{left} + {right}");
        }
        for (left, right) in [
            (0.1, 0.3),
            (1e-200, 1e-200),
            (3e-162, 3e-162),
            (1e200, 1e200),
        ] {
            assert_eq!(product(left, right), None, "{left} * {right}");
        }
        for (left, right) in [(1.0, 3.0), (1.0, 0.0), (0.0, 0.0), (1e-200, 1e200)] {
            assert_eq!(quotient(left, right), None, "{left} / {right}");
        }
    }
}
