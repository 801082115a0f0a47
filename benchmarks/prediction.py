"""One NGM against LightGBM and a linear model fitted per target, each given all other columns."""

import time
import warnings

import lightgbm
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import ngm
from common import TABLES, arguments, split


def score(truth: pd.Series, predicted: pd.DataFrame) -> float:
    """RMSE for a number and log loss for a category, over the rows that record the target."""
    if "mean" in predicted:
        return float(np.sqrt(((truth - predicted["mean"]) ** 2).mean()))
    rows = truth.notna().to_numpy()
    shares = predicted.to_numpy()[rows, predicted.columns.get_indexer(truth[rows])]
    return float(-np.log(shares).mean())


def peers(train: pd.DataFrame, test: pd.DataFrame, schema: ngm.Schema, target: str) -> list[float]:
    """The scores of a cross-validated linear model and of early-stopped LightGBM."""
    is_number = schema[target].kind == "number"
    train = train[train[target].notna()]
    inputs = pd.concat([train, test]).drop(columns=target)
    labels = [name for name in inputs if not pd.api.types.is_numeric_dtype(inputs[name])]
    labels += [name for name in inputs if inputs[name].dtype.kind == "b"]
    inputs[labels] = inputs[labels].astype("str").fillna("").astype("category")
    seen, unseen = inputs.iloc[: len(train)], inputs.iloc[len(train) :]
    codes, states = pd.factorize(train[target])
    outcome = train[target].to_numpy() if is_number else codes

    features = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), labels),
        remainder=make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
    )
    logistic = LogisticRegressionCV(Cs=np.logspace(-2, 1, 4), cv=3, scoring="neg_log_loss")
    linear = make_pipeline(features, RidgeCV(np.logspace(-2, 3, 11)) if is_number else logistic)
    linear.fit(seen, outcome)

    settings = {"learning_rate": 0.04, "verbose": -1}
    booster = lightgbm.LGBMRegressor if is_number else lightgbm.LGBMClassifier
    cut = int(0.85 * len(seen))
    trial = booster(n_estimators=2_000, **settings).fit(
        seen[:cut],
        outcome[:cut],
        eval_set=[(seen[cut:], outcome[cut:])],
        callbacks=[lightgbm.early_stopping(40, verbose=False)],
    )
    boosted = booster(n_estimators=trial.best_iteration_, **settings).fit(seen, outcome)

    def predict(model) -> pd.DataFrame:
        if is_number:
            return pd.DataFrame({"mean": model.predict(unseen)}, test.index)
        return pd.DataFrame(model.predict_proba(unseen), test.index, states)

    return [score(test[target], predict(model)) for model in (linear, boosted)]


def scorable(train: pd.DataFrame, test: pd.DataFrame, schema: ngm.Schema) -> pd.DataFrame:
    """The test rows whose categories all occur in training; the NGM flags the others."""
    for column in schema.modelled:
        if column.kind != "number":
            test = test[test[column.name].isna() | test[column.name].isin(column.states)]
    return test


if __name__ == "__main__":
    options = arguments(__doc__, list(TABLES))
    warnings.simplefilter("ignore")
    print("| Table | Target | Linear | LightGBM | NGM | Ratio to the better |")
    for name in options.names:
        train, test = split(TABLES[name].read(options.data), options.seed)
        schema = ngm.Schema.infer(train)
        test = scorable(train, test, schema)
        started = time.perf_counter()
        model = ngm.NGM.fit(train, ngm.recover_graph(train), seed=options.seed)
        seconds = time.perf_counter() - started
        ratios = []
        for target in TABLES[name].targets.split():
            scores = peers(train, test, schema, target)
            scores.append(score(test[target], model.predict(test, target)))
            ratios.append(scores[2] / min(scores[:2]))
            cells = " | ".join(f"{value:.4g}" for value in scores)
            print(f"| {name} | {target} | {cells} | {ratios[-1]:.3f} |", flush=True)
        mean = np.exp(np.log(ratios).mean())
        print(f"| {name} | geometric mean; fit in {seconds:.0f} s | | | | {mean:.3f} |", flush=True)
