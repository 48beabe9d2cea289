"""Write the examples' simulated data sets: `python simulate.py [FOLDER]`, by default beside this file."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd


def whitethroat(rng: np.random.Generator) -> pd.DataFrame:
    """136 surveys of 68 wildflower fields, with Poisson counts that peak in fields about five years old."""
    visits = rng.permutation(np.repeat([1, 2, 3], [22, 24, 22]))
    fields = len(visits)
    field = np.repeat(np.arange(fields), visits)
    later = np.concatenate([np.sort(rng.choice(5, size=count, replace=False)) for count in visits])
    year = rng.integers(2004, 2008, fields)[field] + later
    age = 1 + rng.poisson(1.2, fields)[field] * rng.integers(1, 3, fields)[field] + later
    size = np.clip(rng.lognormal(5.0, 0.65, fields), 30, 650).astype(int)[field]
    log_density = (
        -0.4
        + 0.12 * (year - 2007.5)
        - 1.3 * np.log(age / 4.5) ** 2
        - 0.0015 * (size - 180)
        + rng.normal(0, 0.4, fields)[field]
    )
    pairs = rng.poisson(np.exp(log_density) * size / 100)
    return pd.DataFrame(
        {
            "field": field + 1,
            "year": year,
            "age": age,
            "bp": pairs,
            "X": 524_000 + 25 * rng.integers(0, 300, fields)[field],
            "Y": 162_000 + 25 * rng.integers(0, 430, fields)[field],
            "size": size,
            "Nspec": (pairs > 0) + rng.poisson(size / 100),
        }
    )


def mortality(rng: np.random.Generator) -> pd.DataFrame:
    """Person-years until death or censoring, from a bivariate probit with error correlation -0.7.

    As in Lynch and Western's data, former smokers die of circulatory causes no more often than people
    who never smoked, so a model that is linear in `smoking` misses. Death rates are higher than real
    ones, to leave enough deaths in a small file.
    """
    rows = []
    for person in range(1, 481):
        age0, male, nonwhite = rng.integers(65, 78), rng.integers(2), int(rng.random() < 0.4)
        smoking, educ = rng.choice(3, p=[0.4, 0.35, 0.25]), rng.integers(1, 6)
        for t in range(1, rng.integers(10, 15) + 1):
            age = age0 + t - 1
            circulatory = -1.85 + 0.045 * (age - 75) + 0.23 * male + 0.06 * nonwhite + 0.6 * (smoking == 2)
            other = -1.7 + 0.035 * (age - 75) + 0.13 * male + 0.13 * nonwhite + 0.15 * smoking
            shared, own = rng.normal(size=2)
            first = circulatory - 0.03 * (educ - 3) + shared
            second = other - 0.03 * (educ - 3) - 0.7 * shared + np.sqrt(1 - 0.7**2) * own
            # A death has one cause: the one with the greater propensity.
            csd, ocd = int(first > max(second, 0)), int(second > max(first, 0))
            rows.append((person, t, age, age0, male, nonwhite, smoking, educ, csd, ocd, 1 + csd + 2 * ocd))
            if csd or ocd:
                break
    columns = ["id", "t", "age", "age0", "male", "nonwhite", "smoking", "educ", "csd", "ocd", "outcome"]
    return pd.DataFrame(rows, columns=columns)


def wages(rng: np.random.Generator) -> pd.DataFrame:
    """A panel of 170 men whose log wages fan out with age, through their own slopes and growing noise."""
    years = np.array([*range(1983, 1995), 1996, 1998])
    men = []
    for man in range(1, 171):
        # Most are born in the two years that the survey sees at both 22 and 35.
        born = rng.choice(np.arange(1959, 1965), p=[0.08, 0.04, 0.4, 0.04, 0.4, 0.04])
        educ = int(np.clip(np.round(rng.normal(12.8, 2)), 8, 20))
        year = years[rng.random(len(years)) < 0.86]
        age = year - born
        exper = rng.uniform(0, 0.6) * (age[0] - 18) + np.cumsum(
            np.diff(year, prepend=year[0] - 1) * rng.beta(4, 1.5) * rng.uniform(0.6, 1, len(year))
        )
        career = np.log(age / 22)
        log_wage = (
            1.4
            + 0.06 * (educ - 13)
            + 0.035 * exper
            + rng.normal(0, 0.2)
            + rng.normal(0.05, 0.45) * career
            + rng.normal(0, 0.16 * np.exp(2.4 * career))
        )
        cpi = np.round(1.034 ** (year - 1983), 5)
        nominal = np.round(np.exp(log_wage) * cpi, 2)
        columns = {
            "id": man,
            "year": year,
            "age": age,
            "log_wage": np.round(np.log(nominal / cpi), 6),
            "wage_nominal": nominal,
            "cpi": cpi,
            "educ": educ,
            "exper": np.round(exper, 4),
        }
        men.append(pd.DataFrame(columns))
    return pd.concat(men)


def weather(rng: np.random.Generator) -> pd.DataFrame:
    """200 days, with rain that comes in spells and right-skewed wind speeds."""
    rain = np.cumsum(rng.random(200) < 0.2) % 2
    return pd.DataFrame({"day": np.arange(1, 201), "rain": rain, "wind": rng.lognormal(2, 0.7, 200).round(1)})


def main(folder: Path) -> None:
    for seed, simulate in enumerate([whitethroat, mortality, wages, weather], start=1):
        table = simulate(np.random.default_rng(seed))
        table.to_csv(folder / f"{simulate.__name__}.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
