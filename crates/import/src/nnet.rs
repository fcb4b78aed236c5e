//! Reads the `.nnet` text format: a ReLU network between a header's clips and scalings.

use safecount_core::error::{Error, Result};
use safecount_core::limits;
use safecount_core::network::{Activation, Builder, Head, Step, Vector};
use safecount_core::source::{counted, file};

use super::{Imported, elementwise};

pub(super) fn read(bytes: &[u8]) -> Result<Imported> {
    let text = file::text(bytes).map_err(Error::io)?;
    let mut lines = Lines::new(&text);
    let sizes = lines.sizes()?;
    let (inputs, outputs) = (sizes[0], sizes[sizes.len() - 1]);
    // Some readers pass over this flag, while others mirror the inputs if it is set.
    if lines
        .next("the symmetry flag")?
        .parse()
        .is_ok_and(|flag: f64| flag != 0.0)
    {
        return Err(lines.place(Error::unsupported("the symmetry flag must be 0")));
    }

    let mut builder = Builder::new(inputs);
    let mut vector = builder.input();
    let scaling = match lines.skip_placeholders() {
        true => None,
        false => Some(scale(&mut lines, &mut builder, &mut vector)?),
    };

    for (layer, pair) in (1..).zip(sizes.windows(2)) {
        let weights = lines.rows(&format!("the weights of layer {layer}"), pair[1], pair[0])?;
        let bias = lines.rows(&format!("the biases of layer {layer}"), pair[1], 1)?;
        vector = builder.affine(vector, weights, bias)?;
        if layer + 1 < sizes.len() {
            vector = builder.activate(vector, Activation::Relu)?;
        }
    }
    if lines.next("").is_ok() {
        return Err(lines.place(Error::invalid("this follows the last layer")));
    }
    if lines.ends_inside_a_number(&text) {
        let cause = "the last number lacks its comma and its line end; is the file cut short?";
        return Err(lines.place(Error::invalid(cause)));
    }
    if let Some([mean, range]) = scaling {
        vector = builder.push(Step::Scale {
            input: vector,
            factors: vec![range; outputs],
        })?;
        vector = builder.shift(vector, vec![mean; outputs])?;
    }

    let mut imported = Imported::new(builder.finish(vector, Head::None), "NNet");
    let note = "inputs and outputs are in raw units: the header's clips and scalings are applied";
    imported.notes.extend(scaling.map(|_| note.into()));
    Ok(imported)
}

/// Clips and scales the inputs. The last mean and range, which it returns, serve all outputs.
fn scale(lines: &mut Lines, builder: &mut Builder, vector: &mut Vector) -> Result<[f64; 2]> {
    let inputs = builder.width(*vector);
    let clipped = clip(lines, builder, inputs)?;
    let means = lines.numbers("the means", inputs + 1)?;
    let ranges = lines.numbers("the ranges", inputs + 1)?;
    let step = Step::Divide {
        input: builder.shift(clipped, means[..inputs].iter().map(|mean| -mean).collect())?,
        divisors: ranges[..inputs].into(),
    };
    *vector = builder.push(step).map_err(|error| lines.place(error))?;
    Ok([means[inputs], ranges[inputs]])
}

fn clip(lines: &mut Lines, builder: &mut Builder, inputs: usize) -> Result<Vector> {
    let lows = lines.ends("the inputs' minima", inputs)?;
    let highs = lines.ends("the inputs' maxima", inputs)?;
    let ends = lows.into_iter().zip(highs);
    let clips: Vec<_> = ends
        .map(|(low, high)| Activation::clip(low, high))
        .collect();
    let input = builder.input();
    elementwise::activate(builder, input, &clips).map_err(|error| lines.place(error))
}

/// The lines that are neither blank nor comments.
#[derive(Clone)]
struct Lines<'a> {
    rest: std::str::Lines<'a>,
    number: usize,
    /// Whether each of the last two lines ended in a comma.
    commas: [bool; 2],
}

impl<'a> Lines<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            rest: text.lines(),
            number: 0,
            commas: [false; 2],
        }
    }

    fn place(&self, error: Error) -> Error {
        error.at(format!("line {}", self.number))
    }

    /// `5e-1,` cut to `5` is still a number, but unlike those of the line before.
    fn ends_inside_a_number(&self, text: &str) -> bool {
        self.commas == [true, false] && !text.ends_with(char::is_whitespace)
    }

    /// The next line, without a last comma.
    fn next(&mut self, what: &str) -> Result<&'a str> {
        for line in self.rest.by_ref().map(str::trim) {
            self.number += 1;
            if !line.is_empty() && !line.starts_with("//") {
                self.commas = [self.commas[1], line.ends_with(',')];
                return Ok(line.strip_suffix(',').unwrap_or(line));
            }
        }
        Err(Error::invalid(format!("the .nnet file ends before {what}")))
    }

    /// Passes over the four lines of clips and scalings, if each is a lone 0, which stands for none.
    fn skip_placeholders(&mut self) -> bool {
        let mut ahead = self.clone();
        let found = (0..4).all(|_| ahead.next("").is_ok_and(|it| it.trim().parse() == Ok(0.0)));
        if found {
            *self = ahead;
        }
        found
    }

    fn line<T>(
        &mut self,
        what: &str,
        count: usize,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Vec<T>> {
        let line = self.next(what)?;
        let fault = |cause| self.place(Error::invalid(cause));
        let found = 1 + line.bytes().filter(|&byte| byte == b',').count();
        if found != count {
            let count = counted(count, "number");
            return Err(fault(format!("expected {count} for {what}, found {found}")));
        }
        let unusable = |field| fault(format!("`{field}` cannot be one of {what}"));
        let fields = line.split(',').map(str::trim);
        let values = fields.map(|it| parse(it).ok_or_else(|| unusable(it)));
        values.collect()
    }

    /// The width of the input and of each layer.
    fn sizes(&mut self) -> Result<Vec<usize>> {
        let size = |field: &str| {
            field
                .parse()
                .ok()
                .filter(|size| (1..1 << 24).contains(size))
        };
        // The counts after that of the layers repeat the next line, and some writers leave them out.
        let is_short = self.clone().next("").is_ok_and(|it| !it.contains(','));
        let counts: Vec<usize> = self.line(
            "the counts in a .nnet header",
            if is_short { 1 } else { 4 },
            size,
        )?;
        let inputs = counts.get(1).copied().unwrap_or(1);
        let checked = (limits::LAYERS.check(counts[0])).and(limits::INPUTS.check(inputs));
        checked.map_err(|excess| self.place(excess.into()))?;
        let sizes = self.line("the layers' sizes", counts[0] + 1, size)?;
        if !is_short && [sizes[0], sizes[counts[0]]] != counts[1..3] {
            let cause = "these sizes contradict the counts of inputs and outputs above";
            return Err(self.place(Error::invalid(cause)));
        }
        let weights = sizes.windows(2).map(|it| it[0] as u64 * it[1] as u64);
        (limits::WEIGHTS.check(weights.sum::<u64>())).map_err(|it| self.place(it.into()))?;
        Ok(sizes)
    }

    /// Numbers that may be infinite.
    fn ends(&mut self, what: &str, count: usize) -> Result<Vec<f64>> {
        let end = |field: &str| field.parse().ok().filter(|end: &f64| !end.is_nan());
        self.line(what, count, end)
    }

    fn numbers(&mut self, what: &str, count: usize) -> Result<Vec<f64>> {
        let number = |field: &str| field.parse().ok().filter(|it: &f64| it.is_finite());
        self.line(what, count, number)
    }

    fn rows(&mut self, what: &str, rows: usize, columns: usize) -> Result<Vec<f64>> {
        let mut values = Vec::new();
        for _ in 0..rows {
            values.extend(self.numbers(what, columns)?);
        }
        Ok(values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `10 * (2 relu(a + b) - relu(a - b + 1) + 0.5) + 100`, where `a` is `(clip(x, 0, 4) - 2) / 2`
    /// and `b` is `(max(y, -1) - 1) / 4`.
    const SMALL: &str = "// small\n2,2,1,2,\n2,2,1,\n0,\n0,-1,\n4,inf,\n2,1,100,\n2,4,10,\n\
                         1,1,\n1,-1e0,\n0,\n1,\n2,-1,\n5e-1,\n";

    fn load(text: &str) -> Result<Imported> {
        crate::read(
            text.as_bytes(),
            &Default::default(),
            &mut Default::default(),
        )
    }

    #[test]
    fn the_header_clips_and_scales() {
        let saved_otherwise = SMALL[9..].replace(",\n", " \r\n\r\n").replace(',', ", ");
        for text in [SMALL, &format!("\u{feff}{saved_otherwise}")] {
            let network = load(text).unwrap().network;
            assert_eq!(network.forward(&[3.0, 3.0]), [115.0]);
            assert_eq!(network.forward(&[9.0, -7.0]), [90.0]);
            assert_eq!(network.forward(&[-9.0, 41.0]), [285.0]);
        }
    }

    #[test]
    fn the_header_may_be_short_and_hold_placeholders() {
        let short = SMALL.replace("// small\n2,2,1,2,", "2");
        assert_eq!(load(&short).unwrap().network.forward(&[3.0, 3.0]), [115.0]);
        for text in [SMALL, &short] {
            let plain = text.replace("0,-1,\n4,inf,\n2,1,100,\n2,4,10,", "0\n0,\n0.0\n0");
            assert_eq!(load(&plain).unwrap().network.forward(&[9.0, -1.0]), [5.5]);
        }
    }

    #[test]
    fn faults_name_their_line() {
        for (from, to, expected) in [
            ("2,2,1,2,", "999,2,1,2,", "line 3: expected 1000 "),
            (
                "2,2,1,2,",
                "4097,2,1,2,",
                "line 2: the network has more than 4096 layers",
            ),
            ("2,2,1,2,", "2,1048577,1,2,", "more than 1048576 inputs"),
            (
                "2,2,1,2,\n2,2,1,",
                "2,9000,1,2,\n9000,9000,1,",
                "more than 67108864 weights",
            ),
            ("5e-1,\n", "5", "line 14: the last number lacks its comma"),
            ("2,2,1,2,", "2,3,1,2,", "line 3: these sizes contradict"),
            ("1,\n0,\n0,-1", "1,\n1,\n0,-1", "line 4: the symmetry flag"),
            ("4,inf", "-4,inf", "line 6: clip(0, -4) is no valid"),
            ("2,4,10", "2,0,10", "line 8: divisor 1 is zero"),
            (
                "1,-1e0",
                "1,nan",
                "line 10: `nan` cannot be one of the weights",
            ),
            ("1,-1e0", "1", "line 10: expected 2 numbers"),
            ("5e-1,\n", "", "ends before the biases of layer 2"),
            ("5e-1,\n", "5e-1,\n1,\n", "line 15: this follows the last"),
        ] {
            let error = load(&SMALL.replace(from, to)).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
