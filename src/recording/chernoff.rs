//! Chernoff's bound for draws whose probabilities differ, as those of different scans do.

/// Exceeds the rounding error of a mean and of a divergence.
const SLACK: f64 = 1e-12;

/// A lower bound on the mean probability of `draws` independent draws of which the share `hits` hit.
/// It fails with a chance of at most `risk`.
pub fn lower(hits: f64, draws: f64, risk: f64) -> f64 {
    let hits = hits.min(1.0) - SLACK;
    if hits <= 0.0 {
        return 0.0;
    }
    let divergence =
        |mean: f64| hits * (hits / mean).ln() + (1.0 - hits) * ((-hits).ln_1p() - (-mean).ln_1p());
    let (needed, mut low, mut high) = (-risk.ln() / draws + SLACK, 0.0, hits);
    for _ in 0..64 {
        let middle = f64::midpoint(low, high);
        match divergence(middle) >= needed {
            true => low = middle,
            false => high = middle,
        }
    }
    low
}

#[cfg(test)]
mod tests {
    use super::lower;

    #[test]
    fn draws_that_all_hit_give_the_closed_form() {
        assert!((lower(1.0, 100.0, 0.01) - 0.01_f64.powf(0.01)).abs() < 1e-8);
        assert_eq!(lower(0.0, 100.0, 0.01), 0.0);
    }

    #[test]
    fn the_bound_fails_within_its_risk_for_unequal_probabilities() {
        for power in [0, 1, 4] {
            let each = Vec::from_iter((0..200).map(|it| 0.7 * (f64::from(it) / 200.0).powi(power)));
            let (mean, mut chances) = (each.iter().sum::<f64>() / 200.0, vec![1.0]);
            for probability in each {
                chances.push(0.0);
                for hits in (1..chances.len()).rev() {
                    chances[hits] += probability * (chances[hits - 1] - chances[hits]);
                }
                chances[0] *= 1.0 - probability;
            }
            let failing = (0..=200).filter(|&it| lower(it as f64 / 200.0, 200.0, 0.05) > mean);
            let risk: f64 = failing.map(|hits| chances[hits]).sum();
            assert!((1e-4..=0.05).contains(&risk), "{risk}");
        }
    }
}
