"""The experiments of Expert Gate (Aljundi, Chakravarty and Tuytelaars, 2017): `python -m experiments.NAME --help`.

`data/` finds the pictures, `methods/` holds the bank and its baselines, and `study` is the work that they share.
"""
