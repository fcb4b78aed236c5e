//! A scene and a drive in device memory, as `kernels/scene.cuh` and `kernels/drive.cu` read them.

use safecount_core::scene::{Caster, Driver, Outline, Signal, Source, Variable};

use super::device::Outcome;
use super::image::{Fields, Parcel, columns, pair};
use super::memory::Memory;
use crate::backend::Program;

/// With no larger numbers, and no smaller readings to divide by, casting cannot overflow.
const LARGEST: f32 = 1e6;

/// Kinds, indices and floats, in the order of a struct's fields.
#[derive(Default)]
struct Words {
    words: Vec<u32>,
    is_wild: bool,
}

impl Words {
    fn floats<const N: usize>(&mut self, values: [f64; N]) {
        for value in values.map(|it| it as f32) {
            self.is_wild |= value.is_nan() || value.abs() > LARGEST;
            self.words.push(value.to_bits());
        }
    }

    fn variable(&mut self, Variable { centre, free }: Variable) {
        self.floats([centre, free.map_or(0.0, |it| it.1)]);
        self.words.push(free.map_or(u32::MAX, |it| it.0 as u32));
    }

    fn part(&mut self, outline: Outline) {
        let none = Variable::default();
        let (kind, values) = match outline {
            Outline::Line {
                distance,
                bearing,
                gap,
            } => {
                let [middle, half] = gap.unwrap_or([none; 2]);
                (gap.is_some().into(), [distance, bearing, middle, half])
            }
            Outline::Disc([x, y, radius]) => (2, [x, y, radius, none]),
        };
        self.words.push(kind);
        values.into_iter().for_each(|it| self.variable(it));
    }

    fn source(&mut self, source: Source) {
        let (head, beam, encoding, start) = match source {
            Source::Beam {
                name,
                direction: [sine, cosine],
                range: [near, far],
                is_reciprocal,
                encoding,
            } => {
                let divisor = if is_reciprocal { near } else { far };
                self.is_wild |= divisor * f64::from(LARGEST) < 1e3;
                let head = [is_reciprocal.into(), name];
                (
                    head,
                    [sine, cosine, near, far],
                    encoding,
                    Variable::default(),
                )
            }
            Source::Axis(axis) => {
                let free = Some((axis, 1.0));
                ([2, 0], [0.0; 4], (1.0, 0.0), Variable { centre: 0.0, free })
            }
            Source::Fed {
                signal,
                start,
                encoding,
            } => ([3 + signal as u32, 0], [0.0; 4], encoding, start),
        };
        self.words.extend(head);
        self.floats(beam);
        self.floats(encoding.into());
        self.variable(start);
    }
}

fn describe(caster: &Caster) -> [Words; 2] {
    let [mut parts, mut sources] = <[Words; 2]>::default();
    caster.outlines.iter().for_each(|&it| parts.part(it));
    caster
        .sources()
        .into_iter()
        .for_each(|it| sources.source(it));
    [parts, sources]
}

/// Whether the kernels can cast it.
pub(super) fn fits(caster: &Caster) -> bool {
    !caster.is_noisy() && !caster.is_shielded() && describe(caster).iter().all(|it| !it.is_wild)
}

/// The kernels' `Scene`.
pub(super) fn upload<'a>(memory: &'a Memory, program: &Program) -> Outcome<Fields<'a>> {
    let Some(caster) = &program.caster else {
        return Ok(Parcel::default().send(memory)?.after(&[0; 3]));
    };
    let [parts, sources] = describe(caster);
    let parcel = Parcel::default().with(&parts.words).with(&sources.words);
    Ok(parcel.send(memory)?.after(&[caster.outlines.len()]))
}

/// The fields that `Drive` adds to `Samples`.
pub(super) fn upload_drive<'a>(
    memory: &'a Memory,
    program: &Program,
    (caster, driver): (&Caster, &Driver),
) -> Outcome<Fields<'a>> {
    let mut starts = [Variable::default(); 3];
    for source in caster.sources() {
        if let Source::Fed { signal, start, .. } = source {
            match signal {
                Signal::GoalDistance | Signal::GoalX => starts[0] = start,
                Signal::GoalY => starts[1] = start,
                Signal::GoalBearing => starts[2] = start,
                Signal::Speed | Signal::Turn => {}
            }
        }
    }
    let mut goal = Words::default();
    starts.into_iter().for_each(|it| goal.variable(it));
    let (outputs, mut commands) = (driver.clips.len(), Vec::new());
    for sum in driver.commands.as_flattened() {
        let mut factors = vec![0.0; outputs];
        sum.terms
            .iter()
            .for_each(|&(output, factor)| factors[output] += factor);
        commands.extend(
            [sum.constant]
                .into_iter()
                .chain(factors)
                .map(|it| it as f32),
        );
    }
    let clips: Vec<f32> = driver
        .clips
        .as_flattened()
        .iter()
        .map(|&it| it as f32)
        .collect();
    let parcel = Parcel::default()
        .with(&goal.words)
        .with(&clips)
        .with(&commands);
    let mut fields = parcel.send(memory)?;
    let lengths = [
        [driver.step_s, driver.clearance_m],
        [driver.longest_step_m, 0.0],
    ];
    fields
        .values
        .splice(..0, lengths.map(|it| pair(it.map(|it| it as f32))));
    let first_output = columns(program) - program.outputs;
    Ok(fields.after(&[
        driver.drive.steps,
        driver.commands.len(),
        first_output,
        outputs,
    ]))
}
