//! What this package's own programs need beyond the public API. **Any release may change all of it.**

pub use safecount_bag as bag;
pub use safecount_core::limits;
pub use safecount_core::source::file;
pub use safecount_spec::export;
pub use safecount_spec::policy::recording::Recording;

pub mod fleet {
    pub use crate::fleet::*;
}

pub mod monitor {
    pub use crate::monitor::*;
}

pub mod report {
    pub use crate::report::*;
}
