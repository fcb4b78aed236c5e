//! The three ways in which NumPy pickles numbers.

use super::{Array, Element, Value};

impl<'a> Value<'a> {
    /// The NumPy array or scalar that this is, if it is whole and holds real numbers.
    pub(crate) fn array(self) -> Option<Array<'a>> {
        let name = self.class()?.strip_prefix("numpy.")?.rsplit('.').next()?;
        let (bytes, kind, shape, is_fortran) = match name {
            "scalar" => (self.argument(1)?, self.argument(0)?, Vec::new(), false),
            "_frombuffer" => {
                let [bytes, kind, shape, order] = [0, 1, 2, 3].map(|at| self.argument(at));
                let order = order?.text().filter(|it| matches!(*it, "C" | "F"))?;
                (bytes?, kind?, shape?.sizes()?, order == "F")
            }
            "_reconstruct" => {
                let [shape, kind, order, bytes] = [1, 2, 3, 4].map(|at| self.state()?.item(at));
                (bytes?, kind?, shape?.sizes()?, order?.bool()?)
            }
            _ => return None,
        };
        let strides = is_fortran.then(|| {
            let mut next = 1usize;
            let mut stride = |size: usize| {
                let stride = next;
                next = next.saturating_mul(size);
                stride
            };
            shape.iter().map(|size| stride(*size)).collect()
        });
        let array = Array::new(bytes.bytes()?, element(kind)?, shape, strides).ok()?;
        Some(array.big_endian(kind.state()?.item(1)?.text()? == ">"))
    }
}

fn element(kind: Value) -> Option<Element> {
    Some(match *kind.argument(0)?.text()?.as_bytes() {
        [b'f', b'2'] => Element::Half,
        [b'f', b'4'] => Element::Single,
        [b'f', b'8'] => Element::Double,
        [b'i', size @ b'1'..=b'8'] => Element::Signed((size - b'0').into()),
        [b'u' | b'b', size @ b'1'..=b'8'] => Element::Unsigned((size - b'0').into()),
        _ => return None,
    })
}
