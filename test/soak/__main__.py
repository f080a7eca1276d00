"""make soak ARGS='--seed 1 --seconds 600'"""
from argparse import ArgumentParser

from .runner import soak

parser = ArgumentParser(prog="make soak")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--seconds", type=float, default=300)
arguments = parser.parse_args()
for outcome, count in sorted(soak(arguments.seed, arguments.seconds).items()):
    print(f"{count:8} {outcome}")
print("every comparison held")
