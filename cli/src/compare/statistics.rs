//! Whether a difference in time is more than noise.

/// The least that a time counts as, so that it has a logarithm: the unit of `rusage`.
const RESOLUTION: f64 = 1e-6;

pub struct Spread {
    pub mean: f64,
    /// The sample's standard deviation.
    pub deviation: f64,
    pub min: f64,
    pub max: f64,
}

impl Spread {
    /// Needs two samples or more.
    pub fn of(samples: &[f64]) -> Spread {
        let count = samples.len() as f64;
        let mean = samples.iter().sum::<f64>() / count;
        let squares: f64 = samples.iter().map(|sample| (sample - mean).powi(2)).sum();
        Spread {
            mean,
            deviation: (squares / (count - 1.0)).sqrt(),
            min: samples.iter().copied().fold(f64::INFINITY, f64::min),
            max: samples.iter().copied().fold(f64::NEG_INFINITY, f64::max),
        }
    }

    /// Half the width of Student's 95% interval for the mean of `count` samples.
    pub fn margin(&self, count: usize) -> f64 {
        student_975(count - 1) * self.deviation / (count as f64).sqrt()
    }
}

/// Treadle's time over stock's, with its 95% confidence interval.
pub struct Ratio {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
}

impl Ratio {
    /// Student's interval on the logarithms of the pairs' own ratios. Load that comes and goes
    /// slowly hits both runs of a pair, and so cancels.
    pub fn of(stock: &[f64], treadle: &[f64]) -> Ratio {
        let log = |time: &f64| time.max(RESOLUTION).ln();
        let logs: Vec<_> = stock.iter().zip(treadle).map(|(s, t)| log(t) - log(s)).collect();
        let spread = Spread::of(&logs);
        let (mean, margin) = (spread.mean, spread.margin(logs.len()));
        Ratio { estimate: mean.exp(), low: (mean - margin).exp(), high: (mean + margin).exp() }
    }

    pub fn is_within_noise(&self) -> bool {
        (self.low..=self.high).contains(&1.0)
    }
}

/// The 97.5th percentile of Student's t: exact at first, then by its series in 1/n.
fn student_975(degrees_of_freedom: usize) -> f64 {
    const FIRST: [f64; 5] = [12.706, 4.303, 3.182, 2.776, 2.571];
    let n = degrees_of_freedom as f64;
    let series = 1.96 + 2.372 / n + 2.823 / n.powi(2) + 2.556 / n.powi(3);
    FIRST.get(degrees_of_freedom - 1).copied().unwrap_or(series)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_match_the_published_table() {
        for (degrees, expected) in [(1, 12.706), (6, 2.447), (9, 2.262), (30, 2.042), (120, 1.980)]
        {
            assert!((student_975(degrees) - expected).abs() < 0.002, "{degrees}");
        }
    }

    #[test]
    fn spread_is_the_samples() {
        let spread = Spread::of(&[2.0, 6.0, 4.0]);
        assert_eq!((spread.mean, spread.deviation, spread.min, spread.max), (4.0, 2.0, 2.0, 6.0));
    }

    #[test]
    fn a_small_steady_gain_shows_through_drift() {
        let ratio = Ratio::of(&[1.0, 2.0, 3.0, 4.0], &[0.95, 1.91, 2.84, 3.81]);
        assert!(!ratio.is_within_noise() && (0.94..0.96).contains(&ratio.estimate));
    }

    #[test]
    fn a_large_unsteady_gain_is_noise() {
        let ratio = Ratio::of(&[1.0, 1.0, 1.0, 1.0], &[0.5, 1.2, 0.6, 1.1]);
        assert!(ratio.is_within_noise() && ratio.estimate < 0.8);
    }

    #[test]
    fn times_of_zero_are_equal() {
        let ratio = Ratio::of(&[0.0, 0.0], &[0.0, 0.0]);
        assert!(ratio.is_within_noise() && ratio.estimate == 1.0);
    }
}
