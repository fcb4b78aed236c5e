//! A scene's shapes as lines to draw.

use super::SceneShape;

/// A post is a polygon of this many sides.
const SIDES: u32 = 36;

impl SceneShape {
    /// Runs of points in metres, x ahead and y to the left. An endless wall goes on for `reach` to each
    /// side of its nearest point, and a post's run ends where it starts.
    pub fn outline(&self, reach: f64) -> Vec<Vec<[f64; 2]>> {
        let turned = |bearing: f64, runs: &[[[f64; 2]; 2]]| {
            let (sine, cosine) = bearing.to_radians().sin_cos();
            let point = |[x, y]: [f64; 2]| [x * cosine - y * sine, x * sine + y * cosine];
            runs.iter().map(|run| run.map(point).into()).collect()
        };
        match *self {
            Self::Wall {
                distance_m: x,
                bearing_deg,
                ..
            } => turned(bearing_deg, &[[[x, -reach], [x, reach]]]),
            Self::Post {
                x_m, y_m, radius_m, ..
            } => {
                let point = |side: u32| {
                    let (sine, cosine) = (f64::from(side * 360 / SIDES)).to_radians().sin_cos();
                    [x_m + radius_m * cosine, y_m + radius_m * sine]
                };
                vec![(0..=SIDES).map(point).collect()]
            }
            Self::Corridor {
                bearing_deg,
                left_m,
                right_m,
                end_m,
                ..
            } => {
                let sides = [left_m, -right_m].map(|y| [[-reach, y], [end_m.unwrap_or(reach), y]]);
                let end = end_m.map(|x| [[x, -right_m], [x, left_m]]);
                turned(bearing_deg, &[&sides, end.as_slice()].concat())
            }
            Self::Doorway {
                distance_m: x,
                bearing_deg,
                offset_m,
                width_m,
                ..
            } => {
                let side = |sign: f64| {
                    let edge = offset_m + sign * width_m / 2.0;
                    [[x, edge], [x, sign * reach.max(sign * edge)]]
                };
                turned(bearing_deg, &[side(1.0), side(-1.0)])
            }
        }
    }
}
