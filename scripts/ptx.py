"""Compiles the kernels to the PTX that the library embeds, and assembles it for each target.

Run it through scripts/ptx.sh, which installs NVIDIA's tools.
"""

import argparse
import ctypes
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

KERNELS = Path(__file__).resolve().parent.parent / "kernels"
PTX = KERNELS.parent / "crates/engine/src/backend/cuda/module.ptx"
NVIDIA = Path(sysconfig.get_path("purelib")) / "nvidia"

OPTIONS = ["--gpu-architecture=compute_72", "--std=c++17", "--fmad=false", "--ftz=false"]
OPTIONS += ["--prec-div=true", "--prec-sqrt=true"]
TARGETS = ["sm_72", "sm_87", "sm_90"]
# A Jetson is up to 64 times slower in float64, so only these kernels may use it.
WITH_FLOAT64 = {"probe", "recheck"}
# The newest that JetPack 5 loads. The assembler checks every instruction against it.
VERSION = "7.4"


def strings(texts: list[str]) -> "ctypes.Array[ctypes.c_char_p]":
    return (ctypes.c_char_p * len(texts))(*(text.encode() for text in texts))


def output(nvrtc: ctypes.CDLL, program: ctypes.c_void_p, kind: str) -> str:
    size = ctypes.c_size_t()
    nvrtc[f"nvrtcGet{kind}Size"](program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value)
    nvrtc[f"nvrtcGet{kind}"](program, text)
    return text.value.decode()


def compile_kernels() -> str:
    libraries = NVIDIA / "cuda_nvrtc" / "lib"
    # NVRTC asks for this one by name, and finds it only if it is loaded already.
    ctypes.CDLL(str(libraries / "libnvrtc-builtins.so.11.8"))
    nvrtc = ctypes.CDLL(str(libraries / "libnvrtc.so.11.2"))
    sources = sorted([*KERNELS.glob("*.cu"), *KERNELS.glob("*.cuh")])
    program = ctypes.c_void_p()
    failed = nvrtc.nvrtcCreateProgram(
        ctypes.byref(program),
        b'#include "module.cu"',
        b"safecount.cu",
        len(sources),
        strings([source.read_text() for source in sources]),
        strings([source.name for source in sources]),
    ) or nvrtc.nvrtcCompileProgram(program, len(OPTIONS), strings(OPTIONS))
    log = output(nvrtc, program, "ProgramLog").strip()
    if failed or log:
        sys.exit(log or f"NVRTC failed with status {failed}")
    ptx = output(nvrtc, program, "PTX")
    return re.sub(r"^\.version .*$", f".version {VERSION}", ptx, count=1, flags=re.MULTILINE)


def check_arithmetic(ptx: str) -> None:
    for entry in ptx.split(".entry ")[1:]:
        name = entry.partition("(")[0]
        if name not in WITH_FLOAT64 and (found := re.search(r"\S+\.f64\S*", entry)):
            sys.exit(f"the kernel {name} has a float64 instruction: {found[0]}")


def assemble(target: str) -> None:
    """Prints each kernel's registers. Spills and local memory are errors."""
    command = [str(NVIDIA / "cuda_nvcc" / "bin" / "ptxas"), f"--gpu-name={target}", "--verbose"]
    command += ["--warn-on-spills", "--warn-on-local-memory-usage", "--warning-as-error"]
    command += ["--output-file", os.devnull, str(PTX)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{target}: {result.stderr}")
    found = re.findall(r"entry function '(\w+)'.*?Used (\d+) registers", result.stderr, re.DOTALL)
    print(f"{target} registers:", ", ".join(f"{name} {count}" for name, count in sorted(found)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the PTX is out of date")
    is_check = parser.parse_args().check
    ptx = compile_kernels()
    check_arithmetic(ptx)
    if not is_check:
        PTX.write_text(ptx)
    elif PTX.read_text() != ptx:
        sys.exit("module.ptx is out of date: run `make ptx`")
    for target in TARGETS:
        assemble(target)


if __name__ == "__main__":
    main()
