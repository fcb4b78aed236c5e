#![no_main]

safecount_fuzz::target!(VNNLIB);
