//! Descriptions and properties: from a user's words and units to a query, and back.

pub mod export;
pub mod policy;
pub mod property;
