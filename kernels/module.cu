// Every kernel, as one translation unit. Each takes one struct of 8-byte fields, which the host
// fills in order. Products and sums are fused only where `fma` says so.

#include "cells.cu"
#include "drive.cu"
#include "frontier.cu"
#include "probe.cu"
#include "recheck.cu"
#include "screen.cu"
