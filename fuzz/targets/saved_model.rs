#![no_main]

safecount_fuzz::target!(SAVED_MODEL);
