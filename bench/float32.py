"""What float32 costs: its rounding on one and the same model, and its higher noise floor, on MOP2.

python -m bench.float32
"""

from dataclasses import replace

import numpy as np

import jaxfront as jf
from bench.speed.common import Case

if __name__ == "__main__":
    print("rows noise | rounding: mean, std, score | error of the mean: 32, 64 | true hypervolume: 32, 64")
    for case in (Case(100, 0), Case(100), Case(750, 0), Case(750)):
        single, double, x = case.model(precision="float32"), case.model(), case.points(1000)
        found, unrounded = (
            (*(getattr(jf.predict(model, x), part) for part in ("mean", "std")), jf.robustness(model, x).score)
            for model in (single, replace(single, precision="float64"))
        )
        rounding = [f"{np.abs(a - b).max():.0e}" for a, b in zip(found, unrounded, strict=True)]
        errors = [f"{np.sqrt(np.mean((jf.predict_mean(m, x) - case.truth(x)) ** 2)):.1e}" for m in (single, double)]
        volumes = [f"{jf.hypervolume(case.truth(jf.dense_front(m).x), [1, 1]):.4f}" for m in (single, double)]
        print(case.rows, case.noise, "|", *rounding, "|", *errors, "|", *volumes, flush=True)
