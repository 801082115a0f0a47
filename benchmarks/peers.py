"""Models fitted for one target from all other columns. Each answers like `Model.predict`."""

import lightgbm
import numpy as np
import pandas as pd
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import ngm


class Peers:
    def __init__(self, train: pd.DataFrame, test: pd.DataFrame, target: str) -> None:
        self._is_number = ngm.Schema.infer(train)[target].kind == "number"
        train = train[train[target].notna()]
        inputs = pd.concat([train, test]).drop(columns=target)
        labels = [name for name in inputs if not pd.api.types.is_numeric_dtype(inputs[name])]
        labels += [name for name in inputs if inputs[name].dtype.kind == "b"]
        inputs[labels] = inputs[labels].astype("str").fillna("").astype("category")
        self._seen, self._unseen = inputs.iloc[: len(train)], inputs.iloc[len(train) :]
        self._codes, self._states = pd.factorize(train[target])
        self._outcome = train[target].to_numpy() if self._is_number else self._codes
        self._features = make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), labels),
            remainder=make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
        )

    def linear(self) -> pd.DataFrame:
        """Ridge or logistic regression, its penalty cross-validated."""
        logistic = LogisticRegressionCV(Cs=np.logspace(-2, 1, 4), cv=3, scoring="neg_log_loss")
        model = RidgeCV(np.logspace(-2, 3, 11)) if self._is_number else logistic
        return self._answers(make_pipeline(self._features, model))

    def multinomial_mean(self) -> pd.DataFrame:
        """Logistic regression with a class for each value of a number."""
        model = make_pipeline(self._features, LogisticRegression(max_iter=300))
        shares = model.fit(self._seen, self._codes).predict_proba(self._unseen)
        return pd.DataFrame({"mean": shares @ self._states.to_numpy(float)}, self._unseen.index)

    def boosted(self) -> pd.DataFrame:
        """LightGBM, with as many trees as early stopping finds."""
        settings = {"learning_rate": 0.04, "verbose": -1}
        booster = lightgbm.LGBMRegressor if self._is_number else lightgbm.LGBMClassifier
        cut = int(0.85 * len(self._seen))
        trial = booster(n_estimators=2_000, **settings).fit(
            self._seen[:cut],
            self._outcome[:cut],
            eval_set=[(self._seen[cut:], self._outcome[cut:])],
            callbacks=[lightgbm.early_stopping(40, verbose=False)],
        )
        return self._answers(booster(n_estimators=trial.best_iteration_, **settings))

    def ebm(self) -> pd.DataFrame:
        """An Explainable Boosting Machine. Two bags, not the default 14, keep it to minutes."""
        kind = ExplainableBoostingRegressor if self._is_number else ExplainableBoostingClassifier
        return self._answers(kind(outer_bags=2, n_jobs=1))

    def _answers(self, model) -> pd.DataFrame:
        model.fit(self._seen, self._outcome)
        if self._is_number:
            return pd.DataFrame({"mean": model.predict(self._unseen)}, self._unseen.index)
        return pd.DataFrame(model.predict_proba(self._unseen), self._unseen.index, self._states)
