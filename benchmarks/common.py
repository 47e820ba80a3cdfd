"""The task sequences, and what every benchmark prints first."""

import argparse
import os
import platform
from pathlib import Path

import torch

SIX = ("scenes", "birds", "flowers", "cars", "aircraft", "actions")
FOURTEEN = (
    *SIX,
    "letters",
    "street-digits",
    "mnist",
    "land-use",
    "textures",
    "traffic-signs",
    "steel-defects",
    "cifar100",
)


def parser(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder that holds TASK/{train,test}/CLASS/")
    return parser


def machine():
    cpu = torch.cpu.get_capabilities().get("cpu_name", platform.processor())
    return f"{cpu}, {os.cpu_count()} cores, {torch.backends.cpu.get_cpu_capability()}, torch {torch.__version__}"


def pictures(folder):
    """The paths in a folder of class folders, and their labels."""
    paths = sorted(Path(folder).glob("*/*"))
    return paths, [path.parent.name for path in paths]


def report(measure, value, target="", met=None):
    verdict = "" if met is None else "met" if met else "MISSED"
    print(f"{measure:58} {value:>9}  {target:14} {verdict}".rstrip(), flush=True)
