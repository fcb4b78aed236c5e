//! The messages that the monitor takes, from their CDR bytes.

use std::borrow::Cow;

use byteorder::{BigEndian, LittleEndian};
use safecount_core::limits::BAG_MESSAGE;
use safecount_core::messages::{Destination, LaserScan, Odometry, Pose, Transform, Twist};
use safecount_core::source::file;
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub(super) const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// What a topic is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Kind {
    Scan,
    Features,
    Command,
    Clock,
    Odometry,
    Goal,
    Transforms,
}

/// One message.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// `sensor_msgs/LaserScan`.
    Scan(LaserScan),
    /// `safecount/Features`: the names and the values.
    Features(Vec<String>, Vec<f64>),
    /// `geometry_msgs/Twist` or `TwistStamped`.
    Command(Twist),
    /// `rosgraph_msgs/Clock`, in nanoseconds.
    Clock(i64),
    /// `nav_msgs/Odometry`.
    Odometry(Odometry),
    /// `geometry_msgs/PoseStamped`.
    Goal(Destination),
    /// `tf2_msgs/TFMessage`, and whether its topic is that of static ones.
    Transforms(Vec<Transform>, bool),
}

type Decoded<T> = Result<T, String>;
type Decoder = fn(&[u8]) -> Decoded<Content>;

/// A position or translation, and a quaternion.
type Placement = ([f64; 3], [f64; 4]);

/// Serde reads arrays of up to 32 numbers.
type Covariance = [[f64; 6]; 6];

#[derive(Deserialize)]
struct Stamp(i32, u32);

#[derive(Deserialize)]
struct Header {
    stamp: Stamp,
    frame_id: String,
}

#[derive(Deserialize)]
struct Scan {
    header: Header,
    angle_min: f32,
    _angle_max: f32,
    angle_increment: f32,
    _time_increment: f32,
    _scan_time: f32,
    range_min: f32,
    range_max: f32,
    ranges: Vec<f32>,
}

pub(super) fn decoder(type_name: &str) -> Option<(Kind, Decoder)> {
    let (package, name) = type_name.split_once('/')?;
    Some(match (package, name.strip_prefix("msg/").unwrap_or(name)) {
        ("sensor_msgs", "LaserScan") => (Kind::Scan, |data| cdr(data).map(Scan::content)),
        ("geometry_msgs", "Twist") => (Kind::Command, |data| cdr(data).map(command)),
        ("geometry_msgs", "TwistStamped") => (Kind::Command, |data| {
            cdr(data).map(|(_, twist): (Header, _)| command(twist))
        }),
        ("safecount", "Features") => (Kind::Features, |data| {
            cdr(data).map(|(names, values)| Content::Features(names, values))
        }),
        ("rosgraph_msgs", "Clock") => (Kind::Clock, |data| {
            cdr(data).map(|stamp: Stamp| Content::Clock(stamp.nanoseconds()))
        }),
        ("nav_msgs", "Odometry") => (Kind::Odometry, |data| cdr(data).map(odometry)),
        ("geometry_msgs", "PoseStamped") => (Kind::Goal, |data| cdr(data).map(goal)),
        ("tf2_msgs", "TFMessage") => (Kind::Transforms, |data| cdr(data).map(transforms)),
        _ => return None,
    })
}

/// Undoes the compression of single messages. No CDR starts like that.
pub(super) fn unpack(data: &[u8]) -> Decoded<Cow<'_, [u8]>> {
    (BAG_MESSAGE.check(data.len())).map_err(|excess| excess.to_string())?;
    if !data.starts_with(&ZSTD_MAGIC) {
        return Ok(data.into());
    }
    let read = zstd::Decoder::with_buffer(data).and_then(|it| file::read_capped(it, BAG_MESSAGE));
    read.map(Cow::Owned).map_err(|error| error.to_string())
}

fn cdr<T: DeserializeOwned>(data: &[u8]) -> Decoded<T> {
    let decoded = match data {
        [0, 0, _, _, body @ ..] => cdr_encoding::from_bytes::<T, BigEndian>(body),
        [0, 1, _, _, body @ ..] => cdr_encoding::from_bytes::<T, LittleEndian>(body),
        _ => return Err("it is not plain CDR".into()),
    };
    decoded
        .map(|(message, _)| message)
        .map_err(|error| error.to_string())
}

impl Stamp {
    fn nanoseconds(self) -> i64 {
        i64::from(self.0) * 1_000_000_000 + i64::from(self.1)
    }
}

impl Scan {
    fn content(self) -> Content {
        Content::Scan(LaserScan {
            stamp: self.header.stamp.nanoseconds(),
            frame_id: self.header.frame_id,
            angle_min: self.angle_min,
            angle_increment: self.angle_increment,
            range_min: self.range_min,
            range_max: self.range_max,
            ranges: self.ranges,
        })
    }
}

fn command([linear, angular]: [[f64; 3]; 2]) -> Content {
    Content::Command(Twist { linear, angular })
}

fn pose((position, orientation): Placement) -> Pose {
    Pose {
        position,
        orientation,
    }
}

fn odometry(message: (Header, String, Placement, Covariance, [[f64; 3]; 2])) -> Content {
    let (header, child_frame_id, placement, _, [linear, angular]) = message;
    Content::Odometry(Odometry {
        frame_id: header.frame_id,
        child_frame_id,
        pose: pose(placement),
        twist: Twist { linear, angular },
    })
}

fn goal((Header { frame_id, .. }, (position, _)): (Header, Placement)) -> Content {
    Content::Goal(Destination { frame_id, position })
}

fn transforms(message: Vec<(Header, String, Placement)>) -> Content {
    let each = message
        .into_iter()
        .map(|(header, child_frame_id, placement)| Transform {
            frame_id: header.frame_id,
            child_frame_id,
            pose: pose(placement),
        });
    Content::Transforms(each.collect(), false)
}
