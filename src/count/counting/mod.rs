//! CountingProVe.

use super::run::{Ending, Run};

pub(super) fn count(_run: &Run) -> Ending {
    Ending::too_large("this method is not available".into())
}
