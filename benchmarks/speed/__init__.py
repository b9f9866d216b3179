"""Speed and memory, beside the scikit-learn loop, beside only reading the file, and beside the first release.

python -m benchmarks.speed [calls] [awkward] [runs] [texts] [memory] [crowds] [scaling]
"""
