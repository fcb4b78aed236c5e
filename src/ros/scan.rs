//! A counterexample's lidar readings as a `LaserScan`.

use r2r::sensor_msgs::msg::LaserScan;
use r2r::std_msgs::msg::Header;

/// The increment of a scan with one beam. Readers divide by it, so it cannot be 0.
const NOMINAL_INCREMENT_DEG: f64 = 1.0;

/// A beam may be this share of an increment away from its ray.
const SLACK: f64 = 1e-3;

/// The most rays for beams that are spaced unevenly.
const MOST_RAYS: usize = 3601;

/// The scan always runs counter-clockwise, because many readers assume a positive increment. Beams
/// that are spaced unevenly go on a finer grid, whose other rays are NaN.
pub fn laser_scan(
    header: &Header,
    angles_deg: &[f64],
    ranges_m: &[f64],
    (range_min_m, range_max_m): (f64, f64),
) -> LaserScan {
    let mut sorted = angles_deg.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.dedup();
    let (Some(&first), Some(&last)) = (sorted.first(), sorted.last()) else {
        return LaserScan::default();
    };
    let increment = |rays: usize| match rays {
        1 => NOMINAL_INCREMENT_DEG,
        _ => (last - first) / (rays - 1) as f64,
    };
    let fits = |&rays: &usize| {
        let mut places = sorted.iter().map(|angle| (angle - first) / increment(rays));
        places.all(|place| (place - place.round()).abs() <= SLACK)
    };
    let most = MOST_RAYS.max(sorted.len());
    let rays = (sorted.len()..most).find(fits).unwrap_or(most);
    let increment_deg = increment(rays);
    let mut ranges = vec![f32::NAN; rays];
    for (angle, &range) in angles_deg.iter().zip(ranges_m) {
        let ray = &mut ranges[((angle - first) / increment_deg).round() as usize];
        *ray = ray.min(range as f32);
    }
    LaserScan {
        header: header.clone(),
        angle_min: first.to_radians() as f32,
        angle_max: last.to_radians() as f32,
        angle_increment: increment_deg.to_radians() as f32,
        // Readers discard what is outside the limits. Rounding can put a reading there, and so
        // can a VNN-LIB region, so the limits give way.
        range_min: ranges.iter().copied().fold(range_min_m as f32, f32::min),
        range_max: ranges.iter().copied().fold(range_max_m as f32, f32::max),
        ranges,
        ..LaserScan::default()
    }
}

#[cfg(test)]
mod tests {
    use std::f32::consts::FRAC_PI_2;

    use super::*;

    fn scan(angles_deg: &[f64], ranges_m: &[f64]) -> LaserScan {
        laser_scan(&Header::default(), angles_deg, ranges_m, (0.1, 4.0))
    }

    #[test]
    fn beams_from_left_to_right_are_not_mirrored() {
        let scan_from_left = scan(&[90.0, 0.0, -90.0], &[3.0, 2.0, 1.0]);
        assert_eq!(scan_from_left, scan(&[-90.0, 0.0, 90.0], &[1.0, 2.0, 3.0]));
        assert_eq!(scan_from_left.ranges, [1.0, 2.0, 3.0]);
        assert_eq!(scan_from_left.angle_min, -FRAC_PI_2);
        assert_eq!(scan_from_left.angle_increment, FRAC_PI_2);
        assert_eq!(scan_from_left.angle_max, FRAC_PI_2);
    }

    #[test]
    fn uneven_beams_keep_their_directions() {
        let scan = scan(&[0.0, 90.0, -30.0], &[1.0, 2.0, 3.0]);
        assert_eq!(format!("{:?}", scan.ranges), "[3.0, 1.0, NaN, NaN, 2.0]");
        assert_eq!(scan.angle_min, -30.0_f64.to_radians() as f32);
        assert_eq!(scan.angle_increment, -scan.angle_min);
    }

    #[test]
    fn one_beam_has_an_increment_to_divide_by() {
        let scan = scan(&[90.0], &[1.0]);
        assert_eq!((scan.angle_min, scan.angle_max), (FRAC_PI_2, FRAC_PI_2));
        assert!(scan.angle_increment > 0.0);
    }

    #[test]
    fn no_reading_is_outside_the_limits() {
        let inside = scan(&[0.0, 1.0], &[1.0, 2.0]);
        assert_eq!((inside.range_min, inside.range_max), (0.1, 4.0));
        let outside = scan(&[0.0, 1.0], &[0.05, 5.0]);
        assert_eq!((outside.range_min, outside.range_max), (0.05, 5.0));
    }
}
