"""Run by test_devices.py: analyses with sizes that divide unevenly, written to an .npz.

Arguments: the output path and, for one of two processes, its id and the coordinator's address. With AS_ACCELERATOR
in the environment, the CPU takes an accelerator's tiles and batches.
"""

import os
import sys

import jax
import numpy as np

if __name__ == "__main__":
    if len(sys.argv) > 2:
        address = sys.argv[3]
        jax.distributed.initialize(
            address, 2, int(sys.argv[2]), coordinator_bind_address=address, cluster_detection_method="deactivate"
        )
    import jaxfront as jf
    from jaxfront.execution import devices

    if "AS_ACCELERATOR" in os.environ:
        devices.on_cpu = lambda: False
    shares, place = [], devices.place

    def watched(tree, spread, axis=None):
        placed = place(tree, spread, axis)
        if axis is not None:
            leaves = jax.tree.leaves(placed)
            shares.extend(
                (axis, s.data.size / leaf.size) for leaf in leaves if leaf.size for s in leaf.addressable_shards
            )
        return placed

    devices.place = watched
    rng, mop2 = np.random.default_rng(0), jf.problems.mop2()
    x, query = rng.uniform(-2, 2, (3101, 2)), rng.uniform(-2, 2, (4999, 2))
    y = mop2(x) + 0.05 * rng.standard_normal(x.shape)
    options = {"kernel": "se", "calibrate": False}
    with jf.use_devices(jax.devices()):
        model = jf.fit(x, y, **options)
        studies = [slice(60 * i, 60 * i + 50 + i % 7) for i in range(19)]
        models = jf.fit_many([x[rows] for rows in studies], [y[rows] for rows in studies], **options)
        np.savez(
            sys.argv[1],
            noise=model.noise_std,
            std=jf.predict(model, query).std,
            score=jf.robustness(model, query[:777], samples=1024).score,
            studies=np.array(list(jf.predict_mean(models, query[:9]))),
            batch_scores=np.array([result.score for result in jf.robustness(models, query[:9], samples=64)]),
            volumes=jf.hypervolume(jf.dense_front(models, region="bounds"), [1, 1]),
            draws=jf.front_uncertainty(models[0], draws=37, candidates=query[:300], ref=[1, 1]).hypervolumes,
            shares=np.unique(np.reshape(shares, (-1, 2)), axis=0),
        )
