"""Rebuild the sample files: `python build.py NHANES_data_2017-2018.tsv nhefs.dta`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import ngm

HERE = Path(__file__).parent
YES_NO = {0: "No", 1: "Yes"}


def nhanes(path: str) -> pd.DataFrame:
    raw = pd.read_csv(path, sep="\t", low_memory=False).query("AgeInYearsAtScreening >= 20")
    education = {
        "Less than 9th grade": "No diploma",
        "9-11th grade (Includes 12th grade with no diploma)": "No diploma",
        "High school graduate/GED or equivalent": "High school",
        "Some college or AA degree": "Some college",
        "College graduate or above": "College degree",
    }
    smokes = {"Not at all": "Former", "Every day": "Current", "Some days": "Current"}
    never_smoked = raw.SmokedAtLeast100CigarettesInLife == 0
    sport = raw[["VigorousRecreationalActivities", "ModerateRecreationalActivities"]].max(axis=1)
    diabetes = {"0": "No", "1": "Yes", "Borderline": "Borderline"}
    diastolic = raw.DiastolicBloodPres2NdRdgMmHg.round()
    return pd.DataFrame(
        {
            "Age": raw.AgeInYearsAtScreening,
            "Sex": raw.Gender,
            "Education": raw.EducationLevelAdults20.map(education),
            "Smoking": raw.DoYouNowSmokeCigarettes.map(smokes).mask(never_smoked, "Never"),
            "Exercises": sport.map(YES_NO),
            "BMI": raw.BodyMassIndexKgm2.round(1),
            "Waist (cm)": raw.WaistCircumferenceCm.round(1),
            "Systolic BP": raw.SystolicBloodPres2NdRdgMmHg.round(),
            "Diastolic BP": diastolic.mask(diastolic == 0),
            "HDL (mg/dL)": raw.DirectHdlcholesterolMgdl.round(),
            "Cholesterol (mg/dL)": raw.TotalCholesterolMgdl.round(),
            "HbA1c (%)": raw.Glycohemoglobin.round(1),
            "Diabetes": raw.DoctorToldYouHaveDiabetes.map(diabetes),
            "Heart attack": raw.EverToldYouHadHeartAttack.map(YES_NO),
            "Stroke": raw.EverToldYouHadAStroke.map(YES_NO),
            "General health": raw.GeneralHealthCondition.replace(
                {"Fair or": "Fair", "Poor?": "Poor"}
            ),
        }
    )


def nhefs(path: str) -> pd.DataFrame:
    raw = pd.read_stata(path).astype(float)
    education = dict(enumerate(["No diploma", "High school", "Some college", "College degree"], 2))
    return pd.DataFrame(
        {
            "Age in 1971": raw.age,
            "Sex": raw.sex.map({0: "Male", 1: "Female"}),
            "Education": raw.education.clip(lower=2).map(education),
            "Exercise": raw.exercise.map({0: "Much", 1: "Moderate", 2: "Little or none"}),
            "Cigarettes a day": raw.smokeintensity,
            "Years smoking": raw.smokeyrs,
            "Weight in 1971 (kg)": raw.wt71.round(1),
            "Quit smoking": raw.qsmk.map(YES_NO),
            "Weight change (kg)": raw.wt82_71.round(1),
            "Systolic BP in 1982": raw.sbp,
            "Died by 1992": raw.death.map(YES_NO),
        }
    )


def asia(rows: int = 5_000) -> pd.DataFrame:
    rng = np.random.default_rng(0)

    def flip(chance: float | np.ndarray) -> np.ndarray:
        return rng.random(rows) < chance

    visit, smoker = flip(0.01), flip(0.5)
    tuberculosis = flip(np.where(visit, 0.05, 0.01))
    cancer = flip(np.where(smoker, 0.1, 0.01))
    bronchitis = flip(np.where(smoker, 0.6, 0.3))
    either = tuberculosis | cancer
    breathless = np.where(bronchitis, np.where(either, 0.9, 0.8), np.where(either, 0.7, 0.1))
    columns = {
        "Visit to Asia": visit,
        "Smoker": smoker,
        "Tuberculosis": tuberculosis,
        "Lung cancer": cancer,
        "Bronchitis": bronchitis,
        "TB or cancer": either,
        "Abnormal X-ray": flip(np.where(either, 0.98, 0.05)),
        "Short of breath": flip(breathless),
    }
    return pd.DataFrame(columns).astype(int).map(YES_NO.get)


if __name__ == "__main__":
    tables = {"nhanes": nhanes(sys.argv[1]), "nhefs": nhefs(sys.argv[2]), "asia": asia()}
    for stem, table in tables.items():
        table.to_csv(HERE / f"{stem}.csv", index=False, float_format="%g")
    recovered = ngm.recover_graph(ngm.read_table(HERE / "nhanes.csv"))
    edges = pd.DataFrame(recovered.edges, columns=["from", "to"]).assign(kind="undirected")
    edges.to_csv(HERE / "nhanes_graph.csv", index=False)
