#!/usr/bin/env bash
# The CUDA tests and the GPU benchmarks, on a real card. Needs the test extra; with CuPy and
# PyTorch installed it compares with them too. Each step runs whether or not the last one failed.
cd "$(dirname "$0")/.." || exit
unset NUMBA_ENABLE_CUDASIM
status=0
python -m pytest -q --hardware -m "cuda or hardware" || status=1
python tools/bench_pixels.py gpu || status=1
python -m flowrt bench --device cuda || status=1
python -m flowrt bench study --device cuda || status=1
python -m flowrt bench gpu || status=1
exit $status
