//! Draws the first counterexample of each scene for RViz: its shapes, its readings and any path.

use r2r::geometry_msgs::msg::{Point, Vector3};
use r2r::std_msgs::msg::{ColorRGBA, Header};
use r2r::visualization_msgs::msg::{Marker, MarkerArray};
use safecount::Counterexample;

use crate::convert::{Results, text};

/// More would only hide each other.
const MOST_SCENES: usize = 32;

/// An endless wall is drawn this far to each side.
const WALL_M: f64 = 3.0;

/// Each pair has a namespace, so that RViz can show one at a time.
pub fn markers(table: &Results, header: &Header) -> MarkerArray {
    let scenes = table.rows().filter_map(|(pair, row)| {
        let first = row.state.figures()?.counterexamples.first()?;
        let name = [&pair.policy_id, &pair.source_id, row.property.name()].join("/");
        (!first.situation.scene.is_empty()).then_some((name, first))
    });
    let erase = Marker {
        header: header.clone(),
        action: Marker::DELETEALL as i32,
        ..Marker::default()
    };
    let drawn = scenes
        .take(MOST_SCENES)
        .flat_map(|(name, first)| draw(&name, first, header));
    MarkerArray {
        markers: std::iter::once(erase).chain(drawn).collect(),
    }
}

fn draw(name: &str, found: &Counterexample, header: &Header) -> Vec<Marker> {
    let runs = found
        .situation
        .scene
        .iter()
        .flat_map(|it| it.outline(WALL_M));
    let shapes = runs.flat_map(|run| run.windows(2).flatten().copied().collect::<Vec<_>>());
    let hits = found.situation.scans.iter().flat_map(|scan| {
        let beams = scan.angles_deg.iter().zip(&scan.ranges_m);
        let hits = beams.filter(|it| *it.1 < 0.999 * scan.range_max_m);
        hits.map(|(angle, range)| {
            [
                angle.to_radians().cos() * range,
                angle.to_radians().sin() * range,
            ]
        })
    });
    let start = found.path.first().map(|_| [0.0; 2]);
    let path = start
        .into_iter()
        .chain(found.path.iter().map(|it| [it.x_m, it.y_m]));
    let parts: [(_, _, _, Vec<_>); 3] = [
        (Marker::LINE_LIST as i32, 0.02, [0.8; 3], shapes.collect()),
        (
            Marker::SPHERE_LIST as i32,
            0.03,
            [0.3, 0.6, 1.0],
            hits.collect(),
        ),
        (
            Marker::LINE_STRIP as i32,
            0.015,
            [1.0, 0.15, 0.1],
            path.collect(),
        ),
    ];
    let mut markers = Vec::new();
    for ((kind, size, [r, g, b], points), id) in parts.into_iter().zip(0..) {
        let mut marker = Marker {
            header: header.clone(),
            ns: text(name),
            id,
            type_: kind,
            scale: Vector3 {
                x: size,
                y: size,
                z: size,
            },
            color: ColorRGBA { r, g, b, a: 1.0 },
            points: points
                .iter()
                .map(|&[x, y]| Point { x, y, z: 0.0 })
                .collect(),
            frame_locked: true,
            ..Marker::default()
        };
        marker.pose.orientation.w = 1.0;
        markers.extend((!points.is_empty()).then_some(marker));
    }
    markers
}
