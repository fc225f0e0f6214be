"""Laboratory tables as they come: replicates, slips, failed runs, mixtures, small designs and uneven noise."""

import numpy as np
import pandas as pd
import pytest

import jaxfront as jf
from jaxfront.fitting.markers import without_failures
from jaxfront.report import make_analysis

NAMES = ["a", "b", "c", "d"]
BOX = [(0, 1)] * 4
SLOW = pytest.mark.slow


def reactor(x):
    a, b, c, d = np.transpose(x)
    peak = np.exp(-3 * ((a - 0.65) ** 2 + (b - 0.5) ** 2 + 0.5 * (c - 0.4) ** 2))
    return np.column_stack([30 + 43 * peak + 3 * d, 10 + 8 * a + 5 * b**2 + 3 * c * d + 2 * d])


def runs(rows=60, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random((rows, 4))
    return x, reactor(x) + rng.standard_normal((rows, 2)) * [1.5, 0.3]


def fit(x, y, **options):
    return jf.fit(x, y, bounds=BOX, maximize=[True, False], **options)


def true_volume(model):
    return jf.hypervolume(reactor(jf.dense_front(model, size=200).x), [25, 30], maximize=[True, False])


def inside(model, x, truth, noise=False):
    low, high = jf.predict(model, x).interval(noise=noise)
    return np.mean((low <= truth) & (truth <= high))


def composite(factors, centres):
    """A rotatable central composite design, in coded units."""
    corners = np.stack(np.meshgrid(*[[-1.0, 1.0]] * factors), axis=-1).reshape(-1, factors)
    axial = len(corners) ** 0.25 * np.eye(factors)
    return np.vstack([corners, axial, -axial, np.zeros((centres, factors))])


def rubber(seed):
    """Twenty runs of a quadratic, of which the last six are replicates, with a noise of 5."""
    x = composite(3, 6)
    truth = 140 + x @ [16, 18, 11] + x**2 @ [-4, -3, -2] + 6 * x[:, 0] * x[:, 1] + 7 * x[:, 1] * x[:, 2]
    return x, truth + 5 * np.random.default_rng(seed).standard_normal(20)


def test_readings_that_share_an_error_predict_no_more_than_one_reading():
    rng = np.random.default_rng(0)
    x = np.repeat(rng.random((20, 4)), 3, axis=0)
    y = 50 + np.repeat(5 * rng.standard_normal(20), 3) + 0.3 * rng.standard_normal(60)
    checked = jf.cross_validate(jf.fit(x, y))
    assert not checked.predictable.any()
    assert checked.r2 < 0.2
    np.testing.assert_array_equal(checked.mean[::3], checked.mean[2::3])


def test_the_two_noises_add_up_and_only_one_averages_out():
    rng = np.random.default_rng(1)
    x = np.repeat(rng.random((60, 4)), 5, axis=0)
    y = reactor(x)[:, 1] + np.repeat(0.4 * rng.standard_normal(60), 5) + 0.3 * rng.standard_normal(300)
    model = jf.fit(x, y)
    assert model.noise_std == pytest.approx(0.5, rel=0.25)
    assert np.median(jf.predict(model, x).std) > 0.3 / 5**0.5


@pytest.mark.parametrize("copies", [np.tile(np.arange(40), 2), np.r_[:40, :15], np.repeat(np.arange(40), 3)])
def test_pasted_rows_change_nothing(copies):
    x, y = runs(40)
    x[1] = x[0]
    once = jf.predict(fit(x, y), x)
    again = jf.predict(fit(x[copies], y[copies]), x)
    np.testing.assert_allclose(again.interval(noise=True), once.interval(noise=True), rtol=1e-6)


def test_readings_that_agree_by_rounding_all_count():
    x = np.repeat(runs(12)[0], 4, axis=0)
    y = np.repeat(10.0 * np.arange(12), 4) + np.tile([0, 0, 0, 1], 12)
    np.testing.assert_allclose(jf.fit(x, y, noise_std=0.01).outputs[0].link.shift, y.mean())


def test_the_noise_of_a_linear_function_is_found():
    found = []
    for seed in range(9):
        rng = np.random.default_rng(seed)
        x = rng.random((40, 6))
        found.append(jf.fit(x, x @ rng.standard_normal(6) + 0.2 * rng.standard_normal(40)).noise_std)
    assert np.median(found) == pytest.approx(0.2, rel=0.3)


def test_replicates_give_the_noise_and_the_centre_is_known_to_their_standard_error():
    predictions = [jf.predict(jf.fit(*rubber(seed)), [0, 0, 0]) for seed in range(9)]
    assert np.median([p.noise_std for p in predictions]) == pytest.approx(5, rel=0.2)
    assert np.median([p.std for p in predictions]) == pytest.approx(5 / 6**0.5, rel=0.35)


@pytest.mark.parametrize("slip", [lambda v: 10 * v, lambda v: v / 10, lambda v: -v, lambda v: v + 20, lambda _: 5000])
def test_a_mistyped_cell_is_named_and_does_not_bend_the_front(slip):
    x, y = runs()
    clean = true_volume(fit(x, y))
    y[7, 0] = slip(y[7, 0])
    model = fit(x, y)
    ((column, row, value, expected, kept),) = model.outliers
    assert (column, row, value, kept) == ("y1", 7, y[7, 0], False)
    assert expected == pytest.approx(reactor(x)[7, 0], abs=4)
    assert f"{value:g} in row 7 (expected" in model.summary()
    assert true_volume(model) == pytest.approx(clean, rel=0.03)
    assert jf.measured_front(model).y[:, 0].max() < 80
    np.testing.assert_array_equal(model.y, y)


def test_several_slips_cannot_vouch_for_each_other():
    x, y = runs(30)
    y[[3, 9, 12], 0] *= 10
    assert [outlier.row for outlier in fit(x, y).outliers] == [3, 9, 12]


def test_a_wrong_replicate_is_named_and_is_outside_its_interval():
    x, y = rubber(0)
    y[17] += 100
    model = jf.fit(x, y)
    assert [outlier.row for outlier in model.outliers] == [17]
    assert jf.cross_validate(model).coverage <= 0.95


def test_a_lone_peak_is_named_and_can_be_kept():
    x, y = runs()
    y[7, 0] += 60
    assert "row 7" in make_analysis(fit(x, y), size=50).summary()
    kept = fit(x, y, outliers="keep")
    assert [(outlier.row, outlier.kept) for outlier in kept.outliers] == [(7, True)]
    assert jf.measured_front(kept).y[0, 0] == y[7, 0]
    assert jf.predict_mean(kept, x[7])[0, 0] > jf.predict_mean(fit(x, y), x[7])[0, 0] + 3


@pytest.mark.parametrize("code", [-999, -1, 9999, 1e6])
def test_an_unstated_code_for_failure_is_named_and_nothing_is_recommended_from_it(code):
    x, y = runs()
    hot = x[:, 0] > 0.8
    y[hot, 0] = code
    model = fit(x, y)
    np.testing.assert_array_equal(model.failed, hot)
    assert f"is {code:g} in {hot.sum()} of its rows" in model.summary()
    front = jf.dense_front(model, size=200)
    assert front.x[:, 0].max() < 0.8
    np.testing.assert_allclose(front.y[:, 0], reactor(front.x)[:, 0], atol=12)
    assert not fit(x, y, failed=[]).failed.any()


def test_zeros_and_saturated_values_are_results():
    x, y = runs()
    y[:, 0] = np.clip(4 * (y[:, 0] - 42), 0, 99)
    assert not fit(x, y).failed.any()


def failing_table(x, y, marker):
    cells = np.where(x[:, :1] > 0.55, marker, y.astype(object))
    return pd.DataFrame(x, columns=NAMES).assign(gain=cells[:, 0], cost=cells[:, 1])


@pytest.mark.parametrize(
    ("marker", "failed"), [(" Failed", "failed"), (0, ["n.d.", 0]), (np.nan, ""), ("", ""), (np.inf, {"inf"})]
)
def test_stated_markers_of_failure(marker, failed):
    x, y = runs(40)
    table = failing_table(x, y, marker)
    from_table = jf.fit_table(table, parameters=NAMES, maximize="gain", minimize="cost", failed=failed)
    from_frames = jf.fit(table[NAMES], table[["gain", "cost"]], failed=failed)
    for model in (from_table, from_frames):
        np.testing.assert_array_equal(model.failed, x[:, 0] > 0.55)
        assert np.isnan(model.y[model.failed]).all()
        assert "pending" not in model.summary()


def test_an_unstated_word_says_how_to_state_it():
    with pytest.raises(ValueError, match=r"'failed' is not a number.*failed="):
        jf.fit_table(failing_table(*runs(), "failed"), parameters=NAMES, maximize="gain")


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=SLOW) for seed in (1, 2, 3, 4, 5, 8))])
def test_suggestions_and_the_front_keep_out_of_where_runs_fail(seed):
    x, y = runs(20, seed)
    rng = np.random.default_rng(seed)
    roles = {"parameters": NAMES, "maximize": "gain", "minimize": "cost", "bounds": BOX, "failed": "failed"}
    for _ in range(6):
        new = jf.suggest(jf.fit_table(failing_table(x, y, "failed"), **roles), 4)
        x = np.vstack([x, new])
        y = np.vstack([y, reactor(new) + rng.standard_normal((4, 2)) * [1.5, 0.3]])
    assert np.count_nonzero(x[-12:, 0] > 0.55) <= 4
    front = jf.dense_front(jf.fit_table(failing_table(x, y, "failed"), **roles))
    # The runs place the edge only somewhere between the last success and the first failure.
    assert 0.4 < front.x[:, 0].max() < min(x[x[:, 0] > 0.55, 0].min(), 0.57)


def test_failures_at_random_rule_nothing_out():
    x, y = runs()
    clean = true_volume(fit(x, y))
    y[::6] = -999
    assert true_volume(fit(x, y)) == pytest.approx(clean, rel=0.03)


@pytest.mark.parametrize(("total", "decimals"), [(1, 2), (100, 1), (25, 12)])
def test_parts_keep_their_sum(total, decimals):
    rng = np.random.default_rng(0)
    parts = (total * rng.dirichlet([2, 2, 2], 30)).round(decimals)
    x = np.column_stack([parts, rng.random(30)])
    y = parts @ [3, 2, 1] / total + x[:, 3] + 0.01 * rng.standard_normal(30)
    model = jf.fit(x, y, maximize=True)
    assert model.constraints == (jf.Linear({"x1": 1, "x2": 1, "x3": 1}, equals=total),)
    assert "keep that sum" in model.summary()
    for settings in (jf.dense_front(model).x, jf.suggest(model, 2)):
        np.testing.assert_allclose(settings[:, :3].sum(axis=1), total)
    assert not jf.fit(x, y, mixtures=False).constraints


def test_a_small_design_finds_what_least_squares_finds():
    x = composite(2, 5)
    surfaces = np.column_stack([x @ [205, 177], x @ [1, 0.5] - x**2 @ [1.4, 1]])
    rng = np.random.default_rng(0)
    models = [jf.fit(x, surfaces + [165, 0.27] * rng.standard_normal((13, 2))) for _ in range(30)]
    assert np.mean([model.predictable for model in models], axis=0).min() > 0.6
    errors = [jf.predict_mean(model, x)[:, 1] - surfaces[:, 1] for model in models]
    # Least squares, which is told the form, errs by 0.27 · √(6 / 13) = 0.18.
    assert np.sqrt(np.mean(np.square(errors))) < 0.2


@SLOW
def test_a_screen_of_categories_finds_its_main_effects():
    rng = np.random.default_rng(0)
    effects = rng.standard_normal((3, 6))
    codes = rng.integers(6, size=(260, 3))
    x = pd.DataFrame(np.array([*"uvwxyz"])[codes], columns=["ligand", "base", "solvent"])
    truth = effects[np.arange(3), codes].sum(axis=1)
    model = jf.fit(x[:60], truth[:60] + 0.3 * rng.standard_normal(60))
    # Least squares on the 16 effects errs by about 0.3 · √(16 / 44) = 0.18.
    assert np.std(jf.predict_mean(model, x[60:])[:, 0] - truth[60:]) < 0.22


def test_stated_noise_is_in_the_users_units_under_a_link():
    x = np.linspace(0, 1, 60)
    model = jf.fit(x, np.exp(6 * x) + 0.3 * np.random.default_rng(0).standard_normal(60), noise_std=0.3)
    prediction = jf.predict(model, [0.5, 0.95])
    assert model.to_frame()["link"].item() == "log-like"
    np.testing.assert_allclose(np.abs(prediction.interval(noise=True) - prediction.mean), 0.65, rtol=0.15)
    np.testing.assert_allclose(prediction.noise_std, 0.3)


@pytest.fixture(scope="module")
def uneven():
    """Two objectives, of which the first has a noise that rises from 0.02 to 0.4 with the first parameter."""
    rng = np.random.default_rng(0)
    x = rng.random((200, 2))
    noise = np.column_stack([0.02 * 20 ** x[:, 0], np.full(200, 0.02)]) * rng.standard_normal((200, 2))
    return x, np.column_stack([x[:, 1] - x[:, 0], (1 - x[:, 1]) ** 2]) + noise


def test_noise_that_varies_is_found(uneven):
    x = np.column_stack([np.linspace(0, 1, 6), np.full(6, 0.5)])
    model = jf.fit(*uneven)
    assert list(model.to_frame()["noise"]) == ["varying", "constant"]
    assert np.abs(np.log(jf.predict(model, x).noise_std[:, 0] / (0.02 * 20 ** x[:, 0]))).max() < np.log(1.5)
    assert np.ptp(jf.predict(jf.fit(*uneven, noise="constant"), x).noise_std, axis=0).max() == 0
    assert list(jf.fit(*uneven, noise="varying").to_frame()["noise"]) == ["varying", "varying"]
    with pytest.raises(ValueError, match="noise_std states all the noise"):
        jf.fit(*uneven, noise="varying", noise_std=0.1)


def test_the_front_against_noise_adds_the_quiet_settings(uneven):
    model = jf.fit(*uneven)
    front = jf.robust_front(model, against="noise", size=200)
    assert jf.dense_front(model).x[:, 0].min() > 0.8
    assert front.x[front.score.argmax(), 0] < 0.2
    np.testing.assert_allclose(front.noise_std, jf.predict(model, front.x).noise_std)
    assert jf.is_nondominated(np.column_stack([front.y, -front.score])).all()
    assert jf.choose(front, weights={"robustness": 1}).index == front.score.argmax()


def test_coverage_can_come_out_badly():
    rng = np.random.default_rng(2)
    x = rng.random((1100, 2))
    y = np.sin(4 * x[:, :1]) + 0.1 * rng.standard_cauchy((1100, 1))
    model = jf.fit(x[:100], y[:100])
    (coverage,) = jf.cross_validate(model).coverage
    assert coverage < 0.92
    assert coverage == pytest.approx(inside(model, x[100:], y[100:], noise=True), abs=0.07)


@SLOW
def test_clean_tables_raise_few_alarms():
    models = [fit(*runs(rows, seed)) for rows in (20, 40, 60, 120) for seed in range(10)]
    assert sum(bool(model.outliers) for model in models) <= 3
    assert sum((model.to_frame()["noise"] == "varying").any() for model in models) <= 3


@SLOW
@pytest.mark.parametrize(("shared", "own", "readings"), [(1, 0, 1), (1, 0.1, 3), (0, 1, 3)])
def test_pure_noise_is_seldom_called_predictable(shared, own, readings):
    rng = np.random.default_rng(0)
    called = 0
    for settings in [15, 20, 30, 60] * 25:
        x = np.repeat(rng.random((settings, 4)), readings, axis=0)
        y = shared * np.repeat(rng.standard_normal(settings), readings) + own * rng.standard_normal(len(x))
        called += jf.fit(x, y).predictable.sum()
    assert called <= 3


@SLOW
@pytest.mark.parametrize(("rows", "parameters", "relevant"), [(5000, 8, 8), (300, 100, 6), (300, 200, 6)])
def test_a_fronts_intervals_hold_in_large_and_wide_tables(rows, parameters, relevant):
    problem = jf.problems.dtlz2(relevant, 2)
    shares = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        x = rng.random((rows, parameters))
        y = problem(x[:, :relevant]) + 0.05 * rng.standard_normal((rows, 2))
        model = jf.fit(x, y, bounds=[(0, 1)] * parameters)
        front = jf.dense_front(model, size=100)
        shares.append(inside(model, front.x, problem(front.x[:, :relevant])))
    assert np.mean(shares) >= 0.88


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([30.5, 41.2, 55.3, 70.1, 623.4, 999, 999], [999]),
        ([30.5, 41.2, 55.3, 70.1, -5000.3, -999, -999], [-999]),
        ([30.5, 41.2, 55.3, 70.1, -999, -99, 9999], [-999, -99, 9999]),
        ([1, 2, 3, 1, 2, 3, 9999, 9999], [9999]),
        ([0, 1, 0, 1, -999, -999], [-999]),
        (np.float32([np.pi, np.e, 1, 2, -999.9]), np.float32([-999.9])),
        ([1, 2, 3, 4, 5, 40, 40, 300], []),
        ([1, 2, 1, 2, 50, 50], []),
    ],
)
def test_a_code_is_told_beside_slips_other_codes_and_few_values(values, codes):
    _, failed = without_failures({"y": np.array(values, float)}, np.arange(len(values)), None, [])
    np.testing.assert_array_equal(failed, np.isin(values, codes))


def test_a_pasted_slip_is_no_code():
    x, y = runs()
    y[7, 0] = 623
    model = fit(np.vstack([x, x]), np.vstack([y, y]))
    assert not model.failed.any()
    assert [outlier.row for outlier in model.outliers] == [7, 67]


def test_a_stated_word_does_not_hide_an_unstated_code():
    x, y = runs(40)
    table = failing_table(x, y, -999)
    table.loc[np.argmin(x[:, 0]), "gain"] = "failed"
    roles = {"parameters": NAMES, "maximize": "gain"}
    assert jf.fit_table(table, **roles, failed="failed").failed.sum() == 1 + np.count_nonzero(x[:, 0] > 0.55)
    assert jf.fit_table(table, **roles, failed=["failed", "inf"]).failed.sum() == 1


def test_a_failed_runs_stated_noise_is_not_read():
    x, y = runs(40)
    table = failing_table(x, y, "failed").assign(spread=np.where(x[:, 0] > 0.55, "failed", "1.5"))
    model = jf.fit_table(table, parameters=NAMES, maximize="gain", failed="failed", noise_std="spread")
    np.testing.assert_array_equal(model.failed, x[:, 0] > 0.55)


def test_failures_that_leave_no_model_are_named_as_the_cause():
    x, y = runs(40)
    with pytest.raises(ValueError, match="Rename that column"):
        jf.fit(x, {"failure risk": np.r_[-999, y[1:, 0]]})
    y[1:, 0] = -999
    with pytest.raises(ValueError, match="39 are marked as failed"):
        fit(x, y, failed=-999)


def test_optimize_counts_no_code_as_a_result():
    x, y = runs(40)
    clean = jf.hypervolume(y[3:], [100, 30])
    y[:3] = -999
    result = jf.optimize(reactor, BOX, budget=40, start=(x, y), ref=[100, 30])
    assert np.flatnonzero(result.failed).tolist() == [0, 1, 2]
    assert result.hypervolumes[-1] == pytest.approx(clean)


def test_a_peak_that_a_rerun_gives_to_the_digit_is_believed():
    x, y = runs()
    y[7, 0] = 130
    x[8] = x[7]
    y[8] = y[7] + [0, 0.2]
    model = fit(x, y)
    assert not model.outliers
    assert jf.measured_front(model).y[:, 0].max() == 130


def test_a_budget_leaves_a_mixture_whole_and_ranges_that_exclude_it_free_it():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.dirichlet([2, 2, 2], 30), rng.random(30)])
    y = x @ [3, 2, 1, 1]
    budget = jf.Linear({"x1": 5, "x2": 2, "x3": 1}, at_most=3)
    assert jf.fit(x, y, constraints=[budget]).constraints == (budget, jf.Linear({"x1": 1, "x2": 1, "x3": 1}, equals=1))
    own = jf.Linear({"x1": 1, "x2": 1, "x3": 1}, at_most=1)
    assert jf.fit(x, y, constraints=[own]).constraints == (own,)
    narrow = jf.fit(x, y, bounds=[(0, 0.3)] * 4)
    assert not narrow.constraints
    assert "rule that sum out" in narrow.summary()


def test_replicates_that_share_a_slip_are_named_and_stay():
    x, y = (np.repeat(part, 3, axis=0) for part in runs(20))
    y = y + 0.3 * np.random.default_rng(0).standard_normal(y.shape)
    y[6:9, 0] *= 10
    model = fit(x, y)
    assert [(outlier.row, outlier.kept) for outlier in model.outliers] == [(6, True), (7, True), (8, True)]
    assert "The fit keeps them" in model.summary()


def test_a_percentage_is_never_taken_for_a_code_and_a_code_need_not_be_whole():
    x, y = runs()
    y[:, 0] /= 5
    y[[3, 4], 0] = 99
    assert not fit(x, y).failed.any()
    y[[3, 4], 0] = -999.25
    assert np.flatnonzero(fit(x, y).failed).tolist() == [3, 4]
